#include "sampling/marks/own_usage.h"

#include <pthread.h>
#include <sys/resource.h>
#include <time.h>

#include "kernel/seccomp.h"

/* A mark cannot try a filter in a child, as the library does elsewhere: it would wait, and a filter
 * is likelier to kill for that than for the reading. A filter can come at any time. */
bool own_filters_are_harmless(uint32_t harmless_filters) {
  if (!seccomp_has_filter()) return true;
  if (!harmless_filters) return false;
  int cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  long filters = seccomp_count_filters(0);
  pthread_setcancelstate(cancel_state, NULL);
  return filters == (long)harmless_filters;
}

bool own_usage_read(struct own_usage *usage, uint32_t harmless_filters) {
  return own_filters_are_harmless(harmless_filters) && own_usage_read_unguarded(usage);
}

bool own_usage_read_unguarded(struct own_usage *usage) {
  struct timespec time;
  struct rusage counts;
  if (clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time) < 0 || getrusage(RUSAGE_THREAD, &counts) < 0)
    return false;
  *usage = (struct own_usage){.cpu_ns = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec,
                              .waits = (uint64_t)counts.ru_nvcsw,
                              .preemptions = (uint64_t)counts.ru_nivcsw,
                              .faults = (uint64_t)counts.ru_minflt + (uint64_t)counts.ru_majflt};
  return true;
}

uint32_t own_usage_harmless_filters(void) {
  long filters = seccomp_has_filter() ? seccomp_count_filters(0) : 0;
  return filters > 0 && seccomp_usage_verdict() == SECCOMP_HARMLESS ? (uint32_t)filters : 0;
}
