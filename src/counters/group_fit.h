/* The kernel accepts groups that can never run: it checks them against an empty PMU, and leaves
 * out disabled events. So each new group is tried. */
#ifndef TARE_COUNTERS_GROUP_FIT_H
#define TARE_COUNTERS_GROUP_FIT_H

#include "counters/set.h"

/* Whether a group, open on `target` alone, fits beside the events that are pinned to the PMU. */
bool group_can_run(const struct counter_set *set, const struct group *group, struct target target);

#endif
