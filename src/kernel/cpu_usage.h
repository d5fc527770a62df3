/* What the scheduler has charged to a thread or to children, whether or not perf counted them. */
#ifndef TARE_KERNEL_CPU_USAGE_H
#define TARE_KERNEL_CPU_USAGE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct cpu_usage {
  int64_t cpu_ns, switches;
  int64_t system_ns, faults; /* only usage_add_children() adds to these */
};

/* Of a thread in any process. False if the kernel does not tell. */
bool usage_of_thread(pid_t thread, struct cpu_usage *usage);

/* How far that may lag, for a running thread other than the caller. */
int64_t usage_longest_lag_ns(void);

/* True also if the thread has ended. */
bool usage_thread_is_ending(pid_t thread);

/* Adds the children that this process has waited for, and theirs. The system time of the process
 * itself is added too, as that holds the cost of forking them. */
bool usage_add_children(struct cpu_usage *usage);

struct child_list {
  unsigned count;
  pid_t pids[8];
};

/* Lists the children that this process has yet to wait for. False if it cannot be sure of all. */
bool usage_list_children(struct child_list *list);

/* Whether it has waited for one of them since. */
bool usage_has_waited_for(const struct child_list *list);

/* False where the kernel does not tell. */
bool usage_is_sole_thread(void);

#endif
