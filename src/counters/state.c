#include "counters/state.h"

#include <unistd.h>

#include "counters/cache.h"
#include "counters/group.h"

#define TO(state) (1U << SET_##state)

/* A fork leads from any state to SET_FORKED, and nothing leads out of that. A count that cannot be
 * read leads to SET_NEW, and so does the end of a new set's trials. fast.c makes the changes among
 * the last four states by itself, as the kernel counts on throughout. */
static const uint8_t legal_changes[] = {
    [SET_NEW] = TO(AWAITS_EXEC) | TO(STARTING) | TO(NEW),
    [SET_AWAITS_EXEC] = TO(STARTING) | TO(NEW),
    [SET_STOPPED] = TO(STARTING) | TO(STOPPED) | TO(NEW),
    /* To the last two only if a signal handler ends the thread. */
    [SET_STARTING] = TO(RUNNING) | TO(PARKED) | TO(PARKED_FAST) | TO(STOPPED) | TO(NEW),
    [SET_RUNNING] = TO(STARTING) | TO(PARKED) | TO(PARKED_FAST) | TO(STOPPED) | TO(NEW),
    [SET_PARKED] = TO(STARTING) | TO(RUNNING) | TO(STOPPED) | TO(NEW),
    [SET_PARKED_FAST] = TO(STARTING) | TO(RUNNING) | TO(PARKED),
};

/* The tests under a sanitizer hold the code to the table. */
#ifdef TARE_CHECK_STATES
enum { CHECKS_STATES = 1 };
#else
enum { CHECKS_STATES = 0 };
#endif

static unsigned wide_sets, pinned_sets;

static bool is_wide(const struct counter_set *set) {
  return !set->owner.thread && set->uses_hardware &&
         (set->options.pid == 0 || set->options.pid == getpid());
}

bool state_any_wide_set_runs(void) {
  return __atomic_load_n(&wide_sets, __ATOMIC_RELAXED) > 0;
}

bool state_any_pinned_set_runs(void) {
  return __atomic_load_n(&pinned_sets, __ATOMIC_RELAXED) > 0;
}

void state_change(struct counter_set *set, enum set_state next) {
  enum set_state state = state_of(set);
  if (CHECKS_STATES && !(legal_changes[state] >> next & 1)) __builtin_trap();
  bool enabled = state_is_enabled(next);
  if (enabled != state_is_enabled(state)) {
    groups_note_enabled(enabled);
    if (is_wide(set)) __atomic_add_fetch(&wide_sets, enabled ? 1 : -1U, __ATOMIC_RELAXED);
    if (set->options.flags & TARE_PINNED && set->uses_hardware)
      __atomic_add_fetch(&pinned_sets, enabled ? 1 : -1U, __ATOMIC_RELAXED);
  }
  signal_fence();
  SHARED_STORE(hot_of(set)->state, (uint8_t)next);
  signal_fence();
}

void state_disable(struct counter_set *set, enum set_state next) {
  cache_forget(set);
  groups_disable(set);
  state_change(set, next);
}
