/* Rewrites a metric as a formula of counts that add up, so that it can be worked out from their
 * sums. With "instructions" at hand, ipc becomes "instructions" / "PAPI_TOT_CYC". */
#ifndef TARE_EVENTS_REDUCTION_H
#define TARE_EVENTS_REDUCTION_H

#include "events/formulas/spelling.h"

/* All of it lasts as long as the names. */
struct reduction {
  const char *formula;    /* of counts in quotes, and time */
  const char *missing;    /* its counts that are not at hand, as a list */
  const char *fault;      /* why there is no formula, or NULL */
  struct program program; /* if none is missing. OP_COUNT's index is among those at hand */
};

struct reducer;

/* `at_hand` must outlast it. NULL if memory ran out. */
struct reducer *reducer_new(struct names *names, const char *const *at_hand, size_t count);

/* `metric` is a name or "name = formula". */
struct reduction reducer_reduce(struct reducer *reducer, const char *metric,
                                struct slice modifiers);

bool reduction_misses(const struct reduction *reduction, const char *name);

#endif
