/* Opens and closes a set's gate, the word that says whether the fast calls may run.
 *
 * The general calls keep the baseline as a snapshot. The fast calls keep it in the slots' biases
 * and in one tick, and touch nothing else. Opening the gate moves the baseline into the slots,
 * which is called a loan. Closing the gate takes the baseline back.
 *
 * Every general call closes the gate first. At its end it opens the gate again, if the cache has
 * every group. */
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

/* For an observer. Gives the set's state, and `base` and `end` as they would be with the gate
 * closed. It changes nothing.
 *
 * Returns false if the copies may be inconsistent. That happens if a value depends on several
 * slots, and the counted thread was moving the baseline on another CPU. */
bool gate_peek(const struct counter_set *set, uint64_t *base, uint64_t *end, enum set_state *state);

/* Writes the snapshot of a moment at which the latest loan's slots gave these counts. */
void gate_snapshot_at(const struct counter_set *set, uint64_t tick, const int64_t *counts,
                      uint64_t *snapshot);

#endif
