/* What a start and a stop add to a set's counts, found by trying them on the set itself. */
#ifndef TARE_COUNTERS_OVERHEAD_H
#define TARE_COUNTERS_OVERHEAD_H

#include "counters/set.h"

/* Measures it for a set without TARE_NET, once, if that can be done now and disturbs nothing. */
void overhead_measure_if_due(struct tare_set *hot);

/* In the value's unit, or NaN. On a hybrid CPU it is that of one type of core, which is the first
 * known one if `only_type` is -1. */
double overhead_of(const struct counter_set *set, const struct value *value, int only_type);

#endif
