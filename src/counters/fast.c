/* Start, read, reset, accumulate and stop while the gate is open: no lock, and no system call.
 * Each has an inline form for hardware counters and a mixed one, built from one body. */
#define TARE_NO_INLINE
#include "counters/fast.h"

#include "counters/cache.h"
#include "counters/gate.h"
#include "counters/general.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define BODY static inline __attribute__((always_inline))
#define APART static __attribute__((noinline))

BODY uintptr_t gate_key(const struct tare_set *hot) {
  return SHARED_LOAD(hot->gate) - thread_identity();
}

BODY void set_gate(struct tare_set *hot, uintptr_t gate) {
  signal_fence();
  SHARED_STORE(hot->gate, gate);
  signal_fence();
}

/* The time at which the slots are read. Their locks, checked afterwards, vouch for it too. */
struct moment {
  uint64_t tick, elapsed_ns;
};

BODY bool begin_reading(struct tare_set *hot, bool mixed, bool timed, struct moment *moment) {
  *moment = (struct moment){0};
  if (mixed && hot->fenced) arch_fence();
  if (timed || (mixed && hot->has_clock)) moment->tick = ticks_now();
  if (!mixed || !hot->has_clock) return true;
  uint64_t ticks = moment->tick - hot->cache_tick;
  moment->elapsed_ns = ticks * hot->rate.scaled_ns >> TICKS_SHIFT;
  return ticks <= hot->rate.window;
}

BODY int read_one(const struct tare_slot *slot, bool mixed, struct moment moment, int64_t *value) {
  return mixed ? slot_read(slot, moment.elapsed_ns, value) : tare_slot_read(slot, value);
}

BODY void end_reading(struct tare_set *hot, bool mixed, struct moment moment) {
  if (mixed && hot->has_clock) SHARED_STORE(hot->last_tick, moment.tick);
  if (mixed && hot->fenced) arch_fence();
}

/* Reads every slot into the final counts, and into `values` if there are any. */
BODY bool read_finals(struct tare_set *hot, bool mixed, int64_t *values, struct moment *moment) {
  if (!begin_reading(hot, mixed, true, moment)) return false;
  const struct tare_slot *slot = hot->slots;
  int64_t *final = final_counts(hot), value;
  int outcome;
  do {
    outcome = read_one(slot++, mixed, *moment, &value);
    if (!LIKELY(outcome >= 0)) return false;
    SHARED_STORE(*final++, value);
    if (values) *values++ = value;
  } while (!outcome);
  end_reading(hot, mixed, *moment);
  return true;
}

BODY bool rebase(struct tare_set *hot, bool mixed) {
  struct moment moment;
  if (!begin_reading(hot, mixed, true, &moment)) return false;
  struct tare_slot *slot = hot->slots;
  int outcome;
  do {
    int64_t value;
    outcome = read_one(slot, mixed, moment, &value);
    if (!LIKELY(outcome >= 0)) return false;
    SHARED_STORE(slot->bias, slot->bias - (uint64_t)value);
    slot++;
  } while (!outcome);
  SHARED_STORE(hot->base_tick, moment.tick);
  end_reading(hot, mixed, moment);
  return true;
}

APART int read_mixed(struct tare_set *hot, int64_t *values) {
  struct moment moment;
  uint64_t cache_tick = *(volatile uint64_t *)&hot->cache_tick;
  if (!LIKELY(begin_reading(hot, true, false, &moment))) return general_read(hot, values);
  const struct tare_slot *slot = hot->slots;
  int64_t *value = values;
  int outcome;
  while ((outcome = read_one(slot++, true, moment, value++)) == 0) {
  }
  /* A signal handler's refresh would have left the slots newer than the elapsed time. */
  if (!LIKELY(outcome > 0 && *(volatile uint64_t *)&hot->cache_tick == cache_tick))
    return general_read(hot, values);
  end_reading(hot, true, moment);
  return 0;
}

bool fast_try_read(struct tare_set *hot, int64_t *values, uint64_t *tick) {
  uintptr_t key = gate_key(hot);
  struct moment moment;
  if (!LIKELY((key == GATE_MIXED || key == GATE_INLINE) && begin_reading(hot, true, true, &moment)))
    return false;
  const struct tare_slot *slot = hot->slots;
  int outcome;
  while ((outcome = read_one(slot++, true, moment, values++)) == 0) {
  }
  if (!LIKELY(outcome > 0)) return false;
  end_reading(hot, true, moment);
  *tick = moment.tick;
  return true;
}

int tare_read(struct tare_set *hot, int64_t *values) {
  if (LIKELY(hot && values)) {
    uintptr_t key = gate_key(hot);
#ifdef TARE_HAS_USER_READ
    if (LIKELY(key == GATE_INLINE && tare_slots_read(hot, values))) return 0;
#endif
    if (key == GATE_MIXED) return read_mixed(hot, values);
  }
  return general_read(hot, values);
}

BODY int reset(struct tare_set *hot, bool mixed, int (*otherwise)(struct tare_set *)) {
  set_gate(hot, GATE_BUSY);
  if (!LIKELY(rebase(hot, mixed))) {
    set_gate(hot, GATE_CLOSED);
    return otherwise(hot);
  }
  set_gate(hot, thread_identity() + (mixed ? GATE_MIXED : GATE_INLINE));
  return 0;
}

APART int reset_mixed(struct tare_set *hot) {
  return reset(hot, true, general_reset);
}

int tare_reset(struct tare_set *hot) {
  if (LIKELY(hot && gate_key(hot) == GATE_INLINE)) return reset(hot, false, general_reset);
  return hot && gate_key(hot) == GATE_MIXED ? reset_mixed(hot) : general_reset(hot);
}

/* Resetting afterwards keeps the general start's own work out of the counts. */
APART int start_slowly(struct tare_set *hot) {
  int error = general_start(hot);
  return error || hot->gate == GATE_CLOSED ? error : tare_reset(hot);
}

BODY int start(struct tare_set *hot, bool mixed) {
  set_gate(hot, GATE_BUSY);
  if (!LIKELY(rebase(hot, mixed))) {
    set_gate(hot, GATE_CLOSED);
    return start_slowly(hot);
  }
  SHARED_STORE(*hot->parking, NULL);
  SHARED_STORE(hot->state, SET_RUNNING);
  set_gate(hot, thread_identity() + (mixed ? GATE_MIXED : GATE_INLINE));
  return 0;
}

APART int start_mixed(struct tare_set *hot) {
  return start(hot, true);
}

int tare_start(struct tare_set *hot) {
  if (LIKELY(hot && gate_key(hot) == GATE_INLINE_PARKED)) return start(hot, false);
  return hot && gate_key(hot) == GATE_MIXED_PARKED ? start_mixed(hot) : start_slowly(hot);
}

BODY int stop(struct tare_set *hot, bool mixed, int64_t *values) {
  struct moment moment;
  set_gate(hot, GATE_BUSY);
  if (!LIKELY(read_finals(hot, mixed, values, &moment))) {
    set_gate(hot, GATE_CLOSED);
    return general_stop(hot, values);
  }
  SHARED_STORE(hot->last_tick, moment.tick);
  __atomic_store_n(&hot->state, SET_STOPPED_FAST, __ATOMIC_RELEASE);
  if (!LIKELY(!SHARED_LOAD(*hot->parking))) {
    set_gate(hot, GATE_CLOSED);
    return general_finish_stop(hot);
  }
  SHARED_STORE(*hot->parking, hot);
  set_gate(hot, thread_identity() + (mixed ? GATE_MIXED_PARKED : GATE_INLINE_PARKED));
  return 0;
}

APART int stop_otherwise(struct tare_set *hot, int64_t *values) {
  if (hot && gate_key(hot) == GATE_INLINE) return stop(hot, false, NULL);
  return hot && gate_key(hot) == GATE_MIXED ? stop(hot, true, values) : general_stop(hot, values);
}

int tare_stop(struct tare_set *hot, int64_t *values) {
  if (LIKELY(hot && values && gate_key(hot) == GATE_INLINE)) return stop(hot, false, values);
  return stop_otherwise(hot, values);
}

/* All slots are read before any is changed, so that a failure leaves the interval whole. */
BODY int accumulate(struct tare_set *hot, bool mixed, int64_t *totals) {
  struct moment moment;
  set_gate(hot, GATE_BUSY);
  if (!LIKELY(read_finals(hot, mixed, NULL, &moment))) {
    set_gate(hot, GATE_CLOSED);
    return general_accumulate(hot, totals);
  }
  const int64_t *final = final_counts(hot);
  const struct tare_slot *end = (const struct tare_slot *) final;
  struct tare_slot *slot = hot->slots;
  do {
    int64_t value = *final++;
    SHARED_STORE(slot->bias, slot->bias - (uint64_t)value);
    *totals++ += value;
  } while (++slot != end);
  SHARED_STORE(hot->base_tick, moment.tick);
  set_gate(hot, thread_identity() + (mixed ? GATE_MIXED : GATE_INLINE));
  return 0;
}

APART int accumulate_otherwise(struct tare_set *hot, int64_t *totals) {
  return hot && totals && gate_key(hot) == GATE_MIXED ? accumulate(hot, true, totals)
                                                      : general_accumulate(hot, totals);
}

int tare_accumulate(struct tare_set *hot, int64_t *totals) {
  if (LIKELY(hot && totals && gate_key(hot) == GATE_INLINE)) return accumulate(hot, false, totals);
  return accumulate_otherwise(hot, totals);
}
