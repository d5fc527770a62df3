/* Notices that a thread has inherited a pinned group, and that its copy has found no counters.
 *
 * The kernel stops that copy's clock along with its counts, so the sum over threads looks exact. A
 * software event is inherited beside the group, and keeps the true time to compare with. */
#ifndef TARE_COUNTERS_REFERENCE_CLOCK_H
#define TARE_COUNTERS_REFERENCE_CLOCK_H

#include "counters/set.h"

/* Does nothing unless the set has such a group. Returns 0 or fail(). groups_close() undoes it. */
int reference_clock_open(struct counter_set *set, const struct targets *targets);

/* For a set that has just been enabled, which gives every copy another try. */
void reference_clock_begin(struct counter_set *set);

/* Makes each group that has fallen behind since then read as evicted. */
void reference_clock_compare(struct counter_set *set);

#endif
