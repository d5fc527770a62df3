#include "sampling/layout.h"

#include <tare/sample.h>
#include <time.h>

void layout_apply(struct perf_event_attr *attr, uint64_t flags, bool batched) {
  uint64_t fields = BASIC_FIELDS | PERF_SAMPLE_IP;
  /* Asking for the period makes a software event sample every occurrence. It is needed only where
   * the kernel chooses it. */
  if (attr->freq) fields |= PERF_SAMPLE_PERIOD;
  if (flags & TARE_SAMPLE_CALL_CHAIN) fields |= PERF_SAMPLE_CALLCHAIN;
  /* Recent kernels ask for privileges otherwise, even of an event that leaves the kernel out. */
  attr->exclude_callchain_kernel = (flags & TARE_SAMPLE_CALL_CHAIN) && attr->exclude_kernel;
  if (flags & TARE_SAMPLE_MEMORY) fields |= PERF_SAMPLE_ADDR;
  if (flags & TARE_SAMPLE_MEMORY && attr->type != PERF_TYPE_SOFTWARE)
    fields |= PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;

  uint64_t wanted = (flags & TARE_SAMPLE_REGISTERS ? GENERAL_REGISTERS : 0) |
                    (flags & TARE_SAMPLE_TAG ? TAG_REGISTER : 0);
  /* Only the "interrupt" registers are the ones that the hardware recorded. */
  attr->sample_regs_intr = attr->precise_ip ? wanted : 0;
  attr->sample_regs_user = attr->precise_ip ? 0 : wanted;
  if (!attr->exclude_kernel && !batched) {
    if (!(flags & TARE_SAMPLE_CALL_CHAIN)) attr->sample_regs_user |= IP_REGISTER;
  }
  if (attr->sample_regs_intr) fields |= PERF_SAMPLE_REGS_INTR;
  if (attr->sample_regs_user) fields |= PERF_SAMPLE_REGS_USER;
  attr->sample_type = fields;
  attr->sample_id_all = 1;
}

void layout_add_stack(struct perf_event_attr *attr, uint64_t bytes) {
  if (!bytes || !(attr->sample_type & PERF_SAMPLE_CALLCHAIN)) return;
  attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attr->sample_regs_user = GENERAL_REGISTERS;
  attr->sample_stack_user = (uint32_t)bytes;
}

void layout_set_clock(struct perf_event_attr *attr, bool monotonic) {
  attr->use_clockid = monotonic;
  attr->clockid = monotonic ? CLOCK_MONOTONIC_RAW : 0;
}
