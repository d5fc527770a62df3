#include "kernel/arch/arch.h"

#ifdef ARCH_X86_64
#include <cpuid.h>
#include <stddef.h>

enum {
  SELECTOR_FIXED = 1 << 30,
  SELECTOR_METRICS = 1 << 29, /* packed fractions, not a count */
  /* What every type of Intel core has. rdpmc faults on a counter that the core lacks. */
  COMMON_GENERAL_COUNTERS = 6,
  COMMON_FIXED_COUNTERS = 3
};

void arch_request_user_access(struct perf_event_attr *attr) {
  (void)attr; /* mapping the page is the request */
}

const char *arch_user_access_obstacle(bool page_allows_it) {
  return page_allows_it ? NULL
                        : "the kernel does not allow rdpmc for this event. Check that "
                          "/sys/bus/event_source/devices/cpu/rdpmc is 1";
}

bool arch_reads_across_core_types(void) {
  return true;
}

bool arch_counter_source(uint32_t index, unsigned width, bool several_core_types,
                         uint64_t *source) {
  uint32_t selector = index - 1;
  if (selector & SELECTOR_METRICS || width == 0 || width > 64) return false;
  if (several_core_types && selector >= COMMON_GENERAL_COUNTERS &&
      selector - SELECTOR_FIXED >= COMMON_FIXED_COUNTERS)
    return false;
  *source = (uint64_t)(64 - width) << 32 | selector;
  return true;
}

bool arch_is_virtual_machine(void) {
  unsigned a, b, c, d;
  return __get_cpuid(1, &a, &b, &c, &d) && c >> 31;
}
#endif
