/* What only software events offer. */
#ifndef TARE_COUNTERS_SOURCE_SOFTWARE_H
#define TARE_COUNTERS_SOURCE_SOFTWARE_H

#include "counters/set.h"

/* Has rings that are off pass for on, and returns whether there are any. Their slots then give the
 * count as of the last refresh, so the caller must bring one about before each use. */
bool software_stand_in(struct counter_set *set);

/* Counts a read that gave this snapshot towards switching the rings on. */
void software_weigh_rings(struct counter_set *set, const uint64_t *snapshot);

/* Makes the set's fault rings forget the reads so far. */
void software_stop_rings(struct counter_set *set);

#endif
