#include "sampling/pebs.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "events/name/builder.h"
#include "events/tables/architectures.h"
#include "events/tables/generic.h"
#include "kernel/cpu.h"
#include "kernel/ring.h"
#include "kernel/syscalls.h"
#include "kernel/ticks.h"
#include "sampling/timeline.h"

enum {
  CYCLES = 0x3c,
  PRECISE_INSTRUCTIONS = 0x1c0,
  MEMORY_LATENCY = 0xcd,
  FIRST_RETIRED_ACCESS = 0xd0,
  LAST_RETIRED_ACCESS = 0xd4,
  COUNTER_MASK_1 = 1 << 24
};

enum { CHECK_PERIOD = 10000, CHECK_NS = 30000, CHECK_SLACK_NS = 1000 };

static struct sample_source precise_source(const struct event_list *list, size_t index,
                                           uint64_t config) {
  return (struct sample_source){
      .attr = {.type = core_raw_type(list->names, list->events->encodings[index].pmu),
               .config = config,
               .sample_period = CHECK_PERIOD,
               .sample_type = PERF_SAMPLE_TIME,
               .precise_ip = 1,
               .exclude_kernel = 1,
               .exclude_hv = 1},
      .cpus = list->events->encodings[index].pmu->cpus};
}

bool pebs_records_address(const struct perf_event_attr *attr) {
  uint64_t code = attr->config & 0xff, is_miss = attr->config >> 16 & 0xff;
  if (attr->type == PERF_TYPE_HW_CACHE) return code == PERF_COUNT_HW_CACHE_L1D && !is_miss;
  return !generic_is_hardware(attr) &&
         (code == MEMORY_LATENCY || architecture_needs_pebs(attr->config) ||
          (code >= FIRST_RETIRED_ACCESS && code <= LAST_RETIRED_ACCESS));
}

/* The kernel stands a retirement event in for cycles. */
static bool has_always_had_records(const struct perf_event_attr *attr) {
  if (attr->type == PERF_TYPE_HARDWARE) return (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES;
  if (attr->type == PERF_TYPE_HW_CACHE) return false;
  return attr->config == CYCLES || attr->config == PRECISE_INSTRUCTIONS ||
         pebs_records_address(attr);
}

/* The kernel takes a counter mask with precision only where that is so. */
static bool records_every_event(const struct event_list *list) {
  struct sample_source masked = precise_source(list, 0, CYCLES | COUNTER_MASK_1);
  return !source_try_open(&masked, RATHER_ON_CPU).error;
}

bool pebs_records_event(const struct event_list *list) {
  return has_always_had_records(&list->events->encodings->attr) || records_every_event(list);
}

/* From Ice Lake and Tremont on, a record has only the groups of fields that are asked for. */
static uint64_t record_bytes(const struct event_list *list, const struct perf_event_attr *attr) {
  enum { WHOLE = 200, BASIC = 32, MEMORY = 32, REGISTERS = 144, GOLDMONT_PLUS = 0x7a };
  if (!records_every_event(list) || arch_cpu_identity(0).model == GOLDMONT_PLUS) return WHOLE;
  bool has_registers = attr->sample_regs_intr || attr->precise_ip < 2;
  return BASIC + (attr->sample_type & PERF_SAMPLE_ADDR ? MEMORY : 0) +
         (has_registers ? REGISTERS : 0);
}

uint64_t pebs_batch_capacity(const struct event_list *list, const struct perf_event_attr *attr) {
  /* The kernel interrupts while there is still room for a record of each counter. */
  enum { BUFFER_BYTES = 64 << 10, MOST_COUNTERS = 20 };
  return BUFFER_BYTES / record_bytes(list, attr) - MOST_COUNTERS;
}

static bool first_sample_is_timely(int fd, const struct ring *ring) {
  struct timeline before = {0}, after = {0};
  timeline_update(&before, ring->page);
  sys_perf_ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
  for (uint64_t end = ticks_clock_ns() + CHECK_NS; ticks_clock_ns() < end;) {
  }
  sys_perf_ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
  timeline_update(&after, ring->page);
  struct record_start first;
  if (!ring_take(ring, ring_head(ring), &first) || first.header.type != PERF_RECORD_SAMPLE)
    return true;
  uint64_t time = first.words[0];
  return time + CHECK_SLACK_NS >= before.scheduler_ns &&
         time <= after.scheduler_ns + CHECK_SLACK_NS;
}

/* Of a hybrid CPU's types, only the one that the thread is on gives a sample. */
bool pebs_times_are_true(const struct event_list *list) {
  bool are_true = true;
  for (size_t i = 0; i < list->events->encoding_count && are_true; i++) {
    struct sample_source cycles = precise_source(list, i, CYCLES);
    struct open_source opened;
    struct ring ring = {0};
    int error = source_open(&cycles, (struct target){-1, sched_getcpu()}, &opened);
    if (error && error != -ENOENT) error = source_open(&cycles, (struct target){0, -1}, &opened);
    if (error) continue;
    if (ring_map(&ring, opened.fd, (size_t)getpagesize()) == 0)
      are_true = first_sample_is_timely(opened.fd, &ring);
    ring_unmap(&ring);
    source_close(opened);
  }
  return are_true;
}
