/* Which read path each group takes, and why. */
#ifndef TARE_COUNTERS_PATHS_H
#define TARE_COUNTERS_PATHS_H

#include "counters/set.h"

/* Why this set can never read the PMU's events in user mode, or NULL. */
const char *path_obstacle(const struct counter_set *set, const struct pmu *pmu);

/* Maps the pages of the groups that can be read in user mode. Returns 0 or fail(). */
int paths_choose(struct counter_set *set);

/* The path by which the calling thread would read the value now. */
enum tare_path path_of(const struct counter_set *set, const struct value *value,
                       const char **reason);

#endif
