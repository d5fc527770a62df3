#include "counters/gate.h"

#include <string.h>

#include "counters/cache.h"
#include "counters/interval.h"

enum { NEVER_A_LOCK = 1 }; /* at rest, the kernel's locks are even */

static const struct counter *counter_of(const struct set *set, unsigned value) {
  return &set->counters[set->values[value].counters[0]];
}

/* Brings copies of `base` and `end` up to date with what the fast calls have done. */
static void settle(const struct set *set, enum set_state state, uint64_t *base, uint64_t *end) {
  const struct tare_set *hot = hot_of(set);
  if (!set->lent || state == SET_STOPPED) return;
  uint64_t base_tick = SHARED_LOAD(hot->base_tick);
  if (base_tick) cache_times_at(set, base_tick, base);
  if (state == SET_STOPPED_FAST) cache_times_at(set, SHARED_LOAD(hot->last_tick), end);
  for (unsigned v = 0; v < set->value_count; v++) {
    const struct counter *counter = counter_of(set, v);
    base[counter->word] = counter->slot.bias - SHARED_LOAD(hot->slots[v].bias);
    if (state == SET_STOPPED_FAST)
      end[counter->word] = base[counter->word] + (uint64_t)SHARED_LOAD(hot->finals[v]);
  }
}

enum set_state gate_peek(const struct set *set, uint64_t *base, uint64_t *end) {
  enum set_state state = __atomic_load_n(&hot_of(set)->state, __ATOMIC_ACQUIRE);
  memcpy(base, set->base, set->word_count * sizeof *base);
  memcpy(end, set->end, set->word_count * sizeof *end);
  settle(set, state, base, end);
  return state;
}

void gate_take_back(struct set *set) {
  struct tare_set *hot = hot_of(set);
  SHARED_STORE(hot->gate, GATE_CLOSED);
  /* This may be a signal handler, above a fast read that is already past the gate. */
  for (unsigned v = 0; v < set->value_count; v++) hot->slots[v].seen = NEVER_A_LOCK;
  settle(set, hot->state, set->base, set->end);
  signal_fence();
  if (hot->state == SET_STOPPED_FAST) SHARED_STORE(hot->state, SET_STOPPED);
  set->lent = false;
  signal_fence();
}

static bool can_lend(const struct set *set, bool running) {
  for (unsigned g = 0; g < set->group_count; g++) {
    const struct group *group = &set->groups[g];
    if (group->mode != GROUP_LIVE && group->mode != GROUP_QUIET) return false;
    if (running && !group_is_exact(group, (struct interval){set->base, set->cache.snapshot}))
      return false;
  }
  for (unsigned v = 0; v < set->value_count; v++)
    if (set->values[v].uncounted_ns || set->values[v].total_is_missing) return false;
  return true;
}

void gate_lend(struct set *set) {
  struct tare_set *hot = hot_of(set);
  bool running = hot->state == SET_RUNNING, mixed = hot->fenced;
  if (!can_lend(set, running)) return;
  for (unsigned v = 0; v < set->value_count; v++) {
    const struct counter *counter = counter_of(set, v);
    hot->slots[v] = counter->slot;
    hot->slots[v].bias -= set->base[counter->word];
    mixed |= counter->slot.flags != 0;
  }
  hot->slots[set->value_count - 1].flags |= TARE_SLOT_LAST;
  hot->base_tick = 0;
  hot->cache_tick = set->cache.tick;
  hot->scaled_ns = set->cache.rate.scaled_ns;
  hot->window = (uint32_t)set->cache.rate.window;
  hot->has_clock = set->cache.has_clock;
  hot->ticks_are_cycles = ticks_are_cycles;
  signal_fence();
  set->lent = true;
  signal_fence();
  enum gate_key key = running ? GATE_INLINE : GATE_INLINE_PARKED;
  if (mixed) key = running ? GATE_MIXED : GATE_MIXED_PARKED;
  SHARED_STORE(hot->gate, set->owner + key);
}
