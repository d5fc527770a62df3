/* Reads software events in user mode.
 *
 * Their page changes at each context switch. Between two switches, the count of switches stands
 * still, clocks follow from the tick, and a ring shows the page faults. */
#ifndef TARE_COUNTERS_SOURCE_SOFTWARE_H
#define TARE_COUNTERS_SOURCE_SOFTWARE_H

#include "counters/set.h"

/* Lets fault rings that are off be read as if they were on, and returns whether there are any.
 * Their slots then give the count as of the last refresh, so the caller must cause a refresh before
 * each use. */
bool software_stand_in(struct counter_set *set);

/* Counts a read that gave this snapshot towards switching the rings on. */
void software_weigh_rings(struct counter_set *set, const uint64_t *snapshot);

/* Makes the set's fault rings forget the reads so far. */
void software_stop_rings(struct counter_set *set);

#endif
