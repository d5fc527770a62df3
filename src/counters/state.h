/* Changes of a set's state, for a caller that holds its lock and has closed its gate. */
#ifndef TARE_COUNTERS_STATE_H
#define TARE_COUNTERS_STATE_H

#include "counters/set.h"

/* Whether the kernel is counting the set's events. */
static inline bool state_is_enabled(enum set_state state) {
  return state >= SET_STARTING;
}

static inline bool state_has_values(enum set_state state) {
  return state >= SET_STOPPED;
}

/* Only keeps the books: the caller has enabled or disabled the groups. */
void state_change(struct counter_set *set, enum set_state next);

/* Disables the groups, and changes to a state in which they are. */
void state_disable(struct counter_set *set, enum set_state next);

/* Whether a set of another scope competes with this process's threads for their counters. */
bool state_any_wide_set_runs(void);

/* Whether a set with TARE_PINNED holds counters, in any thread of the process. */
bool state_any_pinned_set_runs(void);

#endif
