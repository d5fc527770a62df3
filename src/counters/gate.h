/* Lends a set's baseline to the fast calls, and takes it back.
 *
 * While the gate is open, the fast calls keep the baseline in the slots' biases and in a tick, and
 * touch nothing else. Every other call first closes the gate, which turns those back into
 * snapshots, and opens it again at the end if all values are plain, cached and exact. */
#ifndef TARE_COUNTERS_GATE_H
#define TARE_COUNTERS_GATE_H

#include "counters/set.h"

/* An open gate holds the counted thread's identity plus one of these. */
enum gate_key {
  GATE_INLINE = TARE_LAYOUT, /* running, with hardware counters only, unfenced */
  GATE_INLINE_PARKED,
  GATE_MIXED, /* running, with software events or fences */
  GATE_MIXED_PARKED
};

enum { GATE_PARKED = GATE_INLINE_PARKED - GATE_INLINE };

enum {
  GATE_CLOSED = 0,
  GATE_BUSY = 1 /* a fast call is changing the baseline */
};

void gate_take_back(struct set *set);
void gate_lend(struct set *set);

/* These two need the set's lock. */
static inline void gate_close(struct set *set) {
  if (set->lent) gate_take_back(set);
}

static inline void gate_open_if_possible(struct set *set) {
  if (set->cache.valid && set->plain) gate_lend(set);
}

/* Copies `base` and `end` as they would be with the gate closed, and changes nothing.
 * Returns the set's state. */
enum set_state gate_peek(const struct set *set, uint64_t *base, uint64_t *end);

#endif
