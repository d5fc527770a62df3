/* Lends a set's baseline to the fast calls, and takes it back.
 *
 * While the gate is open, the fast calls keep the baseline in the slots' biases and in a tick, and
 * touch nothing else. Every other call first closes the gate, which turns those back into
 * snapshots, and opens it again at the end if the cache has every group. */
#ifndef TARE_COUNTERS_GATE_H
#define TARE_COUNTERS_GATE_H

#include "counters/set.h"

void gate_take_back(struct counter_set *set);
void gate_lend(struct counter_set *set);

/* These two need the set's lock. */
static inline void gate_close(struct counter_set *set) {
  if (loan_of(hot_of(set))->slots) gate_take_back(set);
}

static inline void gate_open_if_possible(struct counter_set *set) {
  if (set->cache.valid && set->cache.has_every_group && !set->cache.is_unfit &&
      set->form.kind != FORM_NONE)
    gate_lend(set);
}

/* Copies `base` and `end` as they would be with the gate closed, gives the set's state, and changes
 * nothing. False if the counted thread, on another CPU, may have moved the baseline under a value
 * that depends on more than one slot. */
bool gate_peek(const struct counter_set *set, uint64_t *base, uint64_t *end, enum set_state *state);

/* Writes the snapshot of a moment at which the latest loan's slots gave these counts. */
void gate_snapshot_at(const struct counter_set *set, uint64_t tick, const int64_t *counts,
                      uint64_t *snapshot);

#endif
