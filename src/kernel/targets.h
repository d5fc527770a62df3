/* The threads or CPUs on which events are opened. */
#ifndef TARE_KERNEL_TARGETS_H
#define TARE_KERNEL_TARGETS_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* As sys_perf_open() takes them: pid 0 is the calling thread, and -1 is "any". */
struct target {
  pid_t pid;
  int cpu;
};

/* Starts zeroed, and holds no target twice. The functions that add return 0 or fail(). */
struct targets {
  struct target *items;
  size_t count, capacity;
};

int targets_add(struct targets *targets, struct target target);

/* Adds the CPUs of a list such as "0,4-7", or all that are online for NULL. */
int targets_add_cpus(struct targets *targets, const char *list);

/* Adds a process's threads. Of the caller's own process, the calling thread comes first. */
int targets_add_threads(struct targets *targets, pid_t process);

bool targets_contain(const struct targets *targets, struct target target);

void targets_free(struct targets *targets);

/* Opens an event, or returns the kernel's error. Apple's PMU takes only events that leave guests
 * out, so `attr` may come back with that set. */
int target_open(struct target target, struct perf_event_attr *attr, int leader);

#endif
