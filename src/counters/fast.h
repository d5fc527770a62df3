#ifndef TARE_COUNTERS_FAST_H
#define TARE_COUNTERS_FAST_H

#include "counters/set.h"

/* Reads a running set, and gives the tick, only if that leaves its cache as it is. */
bool fast_try_read(struct tare_set *hot, int64_t *values, uint64_t *tick);

#endif
