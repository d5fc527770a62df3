#include "counters/access.h"

#include <errno.h>
#include <string.h>

#include "counters/breaks.h"
#include "counters/net.h"
#include "counters/overflow.h"
#include "support/error.h"

enum { MOST_PEEKS = 1000 }; /* some 80 ms, as the counted thread may be preempted in a call */

int access_refusal(const struct tare_set *hot, const char *action) {
  if (!hot) return fail(-EINVAL, "cannot %s a null set. Check the result of tare_open().", action);
  return fail(-ECHILD,
              "cannot %s the set of \"%.80s\": it was opened before a fork, and counts "
              "for the parent. Open a new set in the child.",
              action, set_of(hot)->events.events[0].name);
}

int access_enter_to_change(struct tare_set *hot, const char *action) {
  int error = access_check(hot, action);
  if (error || access_enter(set_of(hot))) return error;
  const struct counter_set *set = set_of(hot);
  const char *name = set->events.events[0].name;
  if (!set->owner.thread || set_is_callers(set))
    return fail(-EBUSY,
                "cannot %s the set of \"%.80s\": a signal interrupted another call on it. "
                "The handler can still read it.",
                action, name);
  if (!SHARED_LOAD(set->owner.identity))
    return fail(-ESRCH,
                "cannot %s the set of \"%.80s\": its thread has ended. It can still be "
                "read and closed.",
                action, name);
  return fail(-EPERM,
              "cannot %s the set of \"%.80s\": it counts another thread. Call from that "
              "thread, or use TARE_SCOPE_TASK.",
              action, name);
}

int access_snapshot(struct counter_set *set, uint64_t *snapshot) {
  if (!set->owner.thread) breaks_look(set);
  int error = set->cache.is_used ? cache_snapshot(set, snapshot) : groups_read(set, snapshot);
  if (error || !set->owner.thread) return error;
  if (breaks_look_back(set, snapshot)) error = groups_read(set, snapshot);
  if (!error && is_net(hot_of(set))) net_take_snapshot(set, snapshot);
  return error;
}

static bool peek(const struct counter_set *set, uint64_t *base, uint64_t *end,
                 enum set_state *state) {
  const struct kept_counts *kept = set->kept_counts;
  if (!kept) return gate_peek(set, base, end, state);
  memcpy(base, kept->base, set->word_count * sizeof *base);
  memcpy(end, kept->end, set->word_count * sizeof *end);
  *state = kept->state;
  return true;
}

int access_observe(struct counter_set *set, uint64_t *buffer, struct interval *interval) {
  uint64_t *base = buffer, *end = buffer + set->word_count;
  enum set_state state;
  bool locked = lock_take(&set->lock);
  /* The lock is let go meanwhile, as a signal handler of the counted thread may want it. */
  for (unsigned round = 0; !peek(set, base, end, &state) && round < MOST_PEEKS; round++) {
    if (locked) lock_release(&set->lock);
    lock_back_off(round);
    locked = locked && lock_take(&set->lock);
  }
  bool reads = state == SET_RUNNING;
  uint64_t breaks = reads ? breaks_so_far(set) : 0;
  /* The counted thread need not wait for the system calls, unless it is ending. */
  if (reads) __atomic_add_fetch(&set->observers, 1, __ATOMIC_RELAXED);
  if (locked) lock_release(&set->lock);
  *interval = (struct interval){base, state_has_values(state) ? end : NULL};
  if (state == SET_STARTING) interval->to = base;
  if (!reads) return 0;
  int error = groups_read(set, end);
  end[WORD_BREAKS] = breaks;
  __atomic_sub_fetch(&set->observers, 1, __ATOMIC_RELEASE);
  return error;
}

void access_rebase(struct counter_set *set) {
  if (state_of(set) == SET_STOPPED || state_of(set) == SET_PARKED)
    memcpy(set->scratch, set->end, set->word_count * sizeof *set->end);
  /* One store, so that a signal handler sees the old baseline or the new one. */
  uint64_t *old = set->base;
  signal_fence();
  set->base = set->scratch;
  set->scratch = old;
  set->cache.is_unfit = false;
  if (set->overflow) overflow_forget_pauses(set);
}

void access_reset(struct counter_set *set) {
  access_rebase(set);
  interval_forget_carries(set);
}
