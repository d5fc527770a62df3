// Tells the demo and the test driver whether this user can count hardware events here. It does
// not use libtare, so that a fault in the library cannot switch off the tests that would find it.

#include <errno.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HAS_PMU, NO_PMU, NO_PERMISSION };

int main(void) {
  struct perf_event_attr attr = {.type = PERF_TYPE_HARDWARE,
                                 .size = sizeof attr,
                                 .config = PERF_COUNT_HW_INSTRUCTIONS,
                                 .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
                                 .exclude_kernel = 1,
                                 .exclude_hv = 1};
  int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
  if (fd < 0 && (errno == EACCES || errno == EPERM)) {
    puts(
        "this user may not count events (`sudo sysctl kernel.perf_event_paranoid=1` allows it; "
        "a container also needs CAP_PERFMON)");
    return NO_PERMISSION;
  }

  // Some hypervisors offer counters that never move. Time on a counter tells them from a hybrid
  // processor, where the event waits while the thread is on the other kind of core.
  struct {
    uint64_t count, running;
  } value = {0, 0};
  if (fd >= 0 && read(fd, &value, sizeof value) > 0 && (value.count > 0 || value.running == 0)) {
    return HAS_PMU;
  }
  puts("this machine has no hardware counters");
  return NO_PMU;
}
