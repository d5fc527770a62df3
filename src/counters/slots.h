/* Reading slots: one at a time, and all that a set has on loan. */
#ifndef TARE_COUNTERS_SLOTS_H
#define TARE_COUNTERS_SLOTS_H

#include "counters/set.h"
#include "support/hints.h"

/* Further bits of tare_slot.flags. A slot with none of the first four is for tare_slot_step(). */
enum {
  SLOT_STILL = 2,   /* the count is `bias` */
  SLOT_CLOCK = 4,   /* `bias` and the nanoseconds since the cache's tick */
  SLOT_FAULTS = 8,  /* `bias` and the records in a fault ring */
  SLOT_GUARDED = 1, /* a hardware counter that another type of core lacks */
  SLOT_SPECIAL = SLOT_STILL | SLOT_CLOCK | SLOT_FAULTS | SLOT_GUARDED,
  SLOT_ADDS_NEXT = 16,  /* in FORM_SUMS, the next slot belongs to the same value */
  SLOT_VALUE_SHIFT = 16 /* in FORM_SOME_MISSING, the byte here is the value's place */
};
_Static_assert(TARE_MAX_EVENTS <= 256, "a value's place fits in a byte");

enum { NEVER_A_LOCK = 1 }; /* at rest, the kernel's locks are even */

/* A slot of SLOT_FAULTS has its ring where others say which hardware counter to read. */
typedef const struct fault_ring *volatile __attribute__((may_alias)) ring_pointer;

static inline ring_pointer *slot_ring(const volatile struct tare_slot *slot) {
  return (ring_pointer *)(&slot->flags + 1);
}

ALWAYS_INLINE int64_t read_ring(const struct fault_ring *ring) {
  uint64_t head = ring->page->data_head;
  return head < ring->trusted_head ? (int64_t)(head / FAULT_RECORD_BYTES) : NOT_READ;
}

/* Which kinds of slot a call can read. A fast call is written once, and compiled for each reach
 * that it needs, so that plain sets do not pay for the others. */
enum reach {
  REACH_HARDWARE, /* hardware counters, with no fences, and arch_cycles() for the tick */
  REACH_SOFTWARE, /* also fences, and slots that stand still or follow a clock or a ring */
  REACH_ANY       /* also guarded slots and a slow clock, whose calls take a stack frame */
};

/* Like tare_slot_step(), for the slots within reach. */
ALWAYS_INLINE struct tare_step slot_step(const struct tare_slot **cursor, enum reach reach,
                                         uint64_t elapsed_ns) {
  if (reach == REACH_HARDWARE) return tare_slot_step(cursor);
  const volatile struct tare_slot *slot = *cursor;
  struct tare_step step = {.seen = slot->seen};
  uint32_t flags = slot->flags;
  if (!(flags & SLOT_SPECIAL)) return tare_slot_step(cursor);
  ++*cursor;
  step.count = step.bias = slot->bias;
  if (flags & SLOT_CLOCK) {
    step.count += elapsed_ns;
  } else if (flags & (reach == REACH_ANY ? SLOT_FAULTS | SLOT_GUARDED : SLOT_FAULTS)) {
    int64_t count = reach == REACH_ANY && flags & SLOT_GUARDED ? arch_read_guarded(slot, step.seen)
                                                               : read_ring(*slot_ring(slot));
    if (!LIKELY(count != NOT_READ)) step.seen = NEVER_A_LOCK;
    step.count += (uint64_t)count;
  }
  step.lock = *slot->lock;
  step.more = (int32_t)flags;
  return step;
}

ALWAYS_INLINE bool is_stale(struct tare_step step) {
  return !LIKELY(step.lock == step.seen);
}

/* Returns whether the slot was still good. */
static inline bool slot_read(const struct tare_slot *slot, uint64_t elapsed_ns, uint64_t *count) {
  struct tare_step step = slot_step(&slot, REACH_ANY, elapsed_ns);
  *count = step.count;
  return !is_stale(step);
}

/* The time at which the slots are read. Their locks, checked afterwards, vouch for it too. */
struct moment {
  uint64_t tick, elapsed_ns;
};

ALWAYS_INLINE bool begin_reading(struct tare_set *hot, enum reach reach, bool timed,
                                 struct moment *moment) {
  const struct loan *loan = loan_of(hot);
  bool mixed = reach != REACH_HARDWARE;
  *moment = (struct moment){0};
  if (mixed && hot->fenced) arch_fence();
  if (timed || (mixed && loan->has_clock))
    moment->tick =
        reach != REACH_ANY || LIKELY(tick_is_inline(hot)) ? arch_cycles() : ticks_clock_ns();
  if (!mixed || !loan->has_clock) return true;
  uint64_t ticks = moment->tick - loan->cache_tick;
  moment->elapsed_ns = ticks * loan->scaled_ns >> TICKS_SHIFT;
  return ticks <= loan->window;
}

ALWAYS_INLINE void end_reading(struct tare_set *hot, enum reach reach, struct moment moment) {
  if (reach == REACH_HARDWARE) return;
  if (loan_of(hot)->has_clock) SHARED_STORE(hot->last_tick, moment.tick);
  loan_of(hot)->reads++;
  if (hot->fenced) arch_fence();
}

/* Gives each slot's count, and the tick if `timed`. False, with some counts void, if the slots are
 * stale. */
ALWAYS_INLINE bool slots_read(struct tare_set *hot, const struct tare_slot *slot, enum reach reach,
                              bool timed, int64_t *counts, uint64_t *tick) {
  struct moment moment;
  if (!LIKELY(begin_reading(hot, reach, timed, &moment))) return false;
  if (timed) *tick = moment.tick;
  struct tare_step step;
  do {
    step = slot_step(&slot, reach, moment.elapsed_ns);
    SHARED_STORE(*counts, (int64_t)step.count);
    counts++;
    if (is_stale(step)) return false;
  } while (step.more >= 0);
  end_reading(hot, reach, moment);
  return true;
}

/* An enum gate_key if the gate is open for the calling thread, and otherwise none of them. */
ALWAYS_INLINE uintptr_t gate_key(const struct tare_set *hot) {
#ifdef TARE_HAS_USER_READ
  return tare_gate_key(hot);
#else
  return SHARED_LOAD(hot->gate) - thread_identity();
#endif
}

#endif
