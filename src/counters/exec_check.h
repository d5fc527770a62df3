/* Tells whether a set that starts at an exec saw the new program run.
 *
 * At the exec of a setuid program the kernel enables the events, and takes them away a moment
 * later. What is left reads as an exact count of almost nothing. Every program faults in its first
 * instruction, so a count of its page faults shows the difference. */
#ifndef TARE_COUNTERS_EXEC_CHECK_H
#define TARE_COUNTERS_EXEC_CHECK_H

#include "counters/set.h"

/* Does nothing unless the set awaits the exec of a single thread. Returns 0 or fail(). */
int exec_check_open(struct counter_set *set);
void exec_check_close(const struct counter_set *set);

/* True also if the set has no such check. */
bool exec_check_saw_program(const struct counter_set *set);

#endif
