#ifndef TARE_COUNTERS_OPEN_H
#define TARE_COUNTERS_OPEN_H

#include "counters/set.h"

/* Takes the values that cannot be counted out of a new set, as they would keep the others from
 * the fast path. Returns how many are left. */
unsigned set_drop_missing(struct set *set);

#endif
