/* Opens a set's groups on the threads or CPUs that its scope means. */
#ifndef TARE_COUNTERS_SCOPE_H
#define TARE_COUNTERS_SCOPE_H

#include "counters/set.h"

/* Refuses options that make no sense. Returns 0 or fail(). */
int scope_check(const struct tare_options *options);

/* Returns 0 or fail(). On failure, groups may be left for the caller to close. */
int scope_open(struct counter_set *set);

#endif
