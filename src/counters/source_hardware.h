/* What only hardware counters offer. */
#ifndef TARE_COUNTERS_SOURCE_HARDWARE_H
#define TARE_COUNTERS_SOURCE_HARDWARE_H

#include "counters/set.h"

/* Reads each hardware counter straight from its page, far sooner than a refresh would get to it.
 * Gives a count for each of the set's counters, or NO_BOUNDARY_READ. It changes nothing, so needs
 * no lock.
 */
#define NO_BOUNDARY_READ INT64_MAX
void hardware_boundary_read(const struct counter_set *set, int64_t *counts);

#endif
