/* Fills one group, on one target, with as much as the PMU can run at once. */
#ifndef TARE_COUNTERS_FILLING_H
#define TARE_COUNTERS_FILLING_H

#include "counters/set.h"

/* One encoding of one value, which wants a counter. */
struct need {
  struct value *value;
  const struct encoding *encoding;
  unsigned *counter; /* where its counter's number goes */
};

struct filling {
  struct counter_set *set;
  const struct need *needs; /* all on one PMU, in the list's order */
  unsigned need_count;
  bool pinned; /* whether it takes a pinned unit, or the others */
  struct group *group;
  struct target target;
  struct perf_event_attr refused; /* the last that the kernel refused */
};

/* Fills the empty group from need `*next` on, and moves that past what it took. Returns 0 or
 * fail(). */
int fill_group(struct filling *filling, unsigned *next);

void shrink_group(struct group *group, unsigned size);

#endif
