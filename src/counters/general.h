/* The general calls, which work on any set in any state. A fast call comes here when the gate or a
 * page's lock turns it away. */
#ifndef TARE_COUNTERS_GENERAL_H
#define TARE_COUNTERS_GENERAL_H

#include "counters/set.h"

int general_start(struct tare_set *hot);
int general_read(struct tare_set *hot, int64_t *values);
int general_reset(struct tare_set *hot);
int general_accumulate(struct tare_set *hot, int64_t *totals);
int general_stop(struct tare_set *hot, int64_t *values);

/* Finishes a fast stop that found no free place to park. */
int general_finish_stop(struct tare_set *hot);

#endif
