/* Opens a set's events, in as few groups as really run. */
#ifndef TARE_COUNTERS_GROUPING_H
#define TARE_COUNTERS_GROUPING_H

#include "counters/set.h"

/* Opens the events of one PMU on `targets`. An event that the machine refuses gets an error of its
 * own. Returns fail() only for what stops them all, such as a lack of descriptors. */
int open_groups(struct counter_set *set, const struct pmu *pmu, const struct targets *targets);

#endif
