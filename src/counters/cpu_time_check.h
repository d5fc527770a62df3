/* Compares the time for which a set counted with the CPU time that the scheduler charged.
 *
 * At the exec of a privileged program, the kernel takes a task's events away and stops their clock.
 * Only the CPU time then shows that something was missed. The check uses the time of the one thread
 * that the set is sure to count. It adds this process's children if the set is sure to count them
 * all. */
#ifndef TARE_COUNTERS_CPU_TIME_CHECK_H
#define TARE_COUNTERS_CPU_TIME_CHECK_H

#include "counters/set.h"

void cpu_time_check_open(struct counter_set *set);

/* For a set that has just been enabled. */
void cpu_time_check_begin(struct counter_set *set);

/* Whether time has gone uncounted since then. Each loss is reported once. */
bool cpu_time_check_finds_loss(struct counter_set *set);

#endif
