/* Decides whether the caller may change a set, and gives the interval that a call reports on.
 *
 * Two kinds of caller are only observers, who may read the set but change nothing. One is a thread
 * other than the counted one. The other is a signal handler that interrupted a call on the set. */
#ifndef TARE_COUNTERS_ACCESS_H
#define TARE_COUNTERS_ACCESS_H

#include "counters/cache.h"
#include "counters/gate.h"
#include "counters/group.h"
#include "counters/interval.h"
#include "counters/state.h"
#include "counters/thread.h"

/* Refuses a null set, and one that came through a fork. Returns 0 or fail(). */
int access_refusal(const struct tare_set *hot, const char *action);

static inline int access_check(const struct tare_set *hot, const char *action) {
  return hot && SHARED_LOAD(hot->state) != SET_FORKED ? 0 : access_refusal(hot, action);
}

/* Locks the set and closes its gate. For an observer it does neither, and returns false. */
static inline bool access_enter(struct counter_set *set) {
  if (set->owner.thread && (!set_is_callers(set) || SHARED_LOAD(hot_of(set)->gate) == GATE_BUSY))
    return false;
  if (!lock_take(&set->lock)) return false;
  gate_close(set);
  return true;
}

static inline void access_leave(struct counter_set *set) {
  gate_open_if_possible(set);
  lock_release(&set->lock);
}

/* access_check() and access_enter(), for the calls that an observer may not make. */
int access_enter_to_change(struct tare_set *hot, const char *action);

/* Takes a snapshot of an enabled set, and looks for breaks. Returns 0 or fail(). */
int access_snapshot(struct counter_set *set, uint64_t *snapshot);

/* Gives the interval since `base`. For a running set it ends at a new snapshot, which is left in
 * `scratch`. For a stopped set it ends at `end`. Before the first start, `to` is NULL. Returns 0 or
 * fail(). */
static inline int access_interval(struct counter_set *set, struct interval *interval) {
  enum set_state state = state_of(set);
  *interval = (struct interval){set->base, state_has_values(state) ? set->end : NULL};
  if (state != SET_RUNNING) return 0;
  interval->to = set->scratch;
  int error = access_snapshot(set, set->scratch);
  if (set->cache.is_used) thread_relieve(set);
  return error;
}

/* The same for an observer, in a buffer of twice `word_count` words. */
int access_observe(struct counter_set *set, uint64_t *buffer, struct interval *interval);

/* Makes the end of the interval that access_interval() just gave the new baseline. */
void access_rebase(struct counter_set *set);

/* The same, and drops what tare_accumulate() had yet to estimate. */
void access_reset(struct counter_set *set);

#endif
