/* Start, read, reset, accumulate and stop while the gate is open: no lock, and no system call.
 * Each has an inline form for hardware counters and a mixed one, built from one body. */
#define TARE_NO_INLINE
#include "counters/fast.h"

#include "counters/cache.h"
#include "counters/gate.h"
#include "counters/general.h"
#include "support/hints.h"

BODY uintptr_t load_gate(const struct tare_set *hot) {
  return SHARED_LOAD(hot->gate);
}

BODY void set_gate(struct tare_set *hot, uintptr_t gate) {
  signal_fence();
  SHARED_STORE(hot->gate, gate);
  signal_fence();
}

BODY bool is_open_for(uintptr_t gate, enum gate_key key) {
  return gate == thread_identity() + key;
}

BODY bool suits_inline_form(const struct tare_set *hot, uintptr_t gate, enum gate_key key) {
  return LIKELY(is_open_for(gate, key)) && LIKELY(tick_is_inline(hot));
}

BODY bool is_running(uintptr_t gate) {
  return is_open_for(gate, GATE_MIXED) || is_open_for(gate, GATE_INLINE);
}

/* The time at which the slots are read. Their locks, checked afterwards, vouch for it too. */
struct moment {
  uint64_t tick, elapsed_ns;
};

BODY bool begin_reading(struct tare_set *hot, bool mixed, bool timed, struct moment *moment) {
  *moment = (struct moment){0};
  if (mixed && hot->fenced) arch_fence();
  if (timed || (mixed && hot->has_clock))
    moment->tick = !mixed || LIKELY(tick_is_inline(hot)) ? arch_cycles() : ticks_clock_ns();
  if (!mixed || !hot->has_clock) return true;
  uint64_t ticks = moment->tick - hot->cache_tick;
  moment->elapsed_ns = ticks * hot->scaled_ns >> TICKS_SHIFT;
  return ticks <= hot->window;
}

BODY struct tare_step take_step(const struct tare_slot **slot, bool mixed, struct moment moment) {
  return mixed ? slot_step(slot, moment.elapsed_ns) : tare_slot_step(slot);
}

BODY bool is_stale(struct tare_step step) {
  return !LIKELY(step.lock == step.seen);
}

BODY void end_reading(struct tare_set *hot, bool mixed, struct moment moment) {
  if (mixed && hot->has_clock) SHARED_STORE(hot->last_tick, moment.tick);
  if (mixed && hot->fenced) arch_fence();
}

/* Makes the slot before `next` count from the step just taken. */
BODY void zero_slot(const struct tare_slot **next, struct tare_step step) {
  __asm__("" : "+r"(*next)); /* or GCC keeps two copies of the cursor */
  SHARED_STORE(((struct tare_slot *)*next)[-1].bias, step.bias - step.count);
}

BODY bool read_any(struct tare_set *hot, bool timed, int64_t *values, uint64_t *tick) {
  struct moment moment;
  uint64_t cache_tick = SHARED_LOAD(hot->cache_tick);
  if (!LIKELY(begin_reading(hot, true, timed, &moment))) return false;
  const struct tare_slot *slot = hot->slots;
  struct tare_step step;
  do {
    step = take_step(&slot, true, moment);
    *values++ = (int64_t)step.count;
    if (is_stale(step)) return false;
  } while (step.more >= 0);
  /* A signal handler's refresh would have left the slots newer than the elapsed time. */
  if (!LIKELY(SHARED_LOAD(hot->cache_tick) == cache_tick)) return false;
  end_reading(hot, true, moment);
  if (timed) *tick = moment.tick;
  return true;
}

bool fast_try_read(struct tare_set *hot, int64_t *values, uint64_t *tick) {
  return LIKELY(is_running(load_gate(hot))) && read_any(hot, true, values, tick);
}

APART int read_mixed(struct tare_set *hot, int64_t *values) {
  return LIKELY(read_any(hot, false, values, NULL)) ? 0 : general_read(hot, values);
}

int tare_read(struct tare_set *hot, int64_t *values) {
  if (!LIKELY(hot && values)) return general_read(hot, values);
  uintptr_t key = load_gate(hot) - thread_identity();
#ifdef TARE_HAS_USER_READ
  if (LIKELY(key == GATE_INLINE && tare_slots_read(hot, values))) return 0;
#endif
  return key == GATE_MIXED ? read_mixed(hot, values) : general_read(hot, values);
}

/* Leaves the gate busy, or on failure closed. */
BODY bool rebase(struct tare_set *hot, bool mixed) {
  struct moment moment;
  set_gate(hot, GATE_BUSY);
  bool good = begin_reading(hot, mixed, true, &moment);
  const struct tare_slot *slot = hot->slots;
  while (LIKELY(good)) {
    struct tare_step step = take_step(&slot, mixed, moment);
    if (is_stale(step)) break;
    zero_slot(&slot, step);
    if (step.more >= 0) continue;
    SHARED_STORE(hot->base_tick, moment.tick);
    end_reading(hot, mixed, moment);
    return true;
  }
  set_gate(hot, GATE_CLOSED);
  return false;
}

BODY int reset(struct tare_set *hot, bool mixed, uintptr_t gate) {
  if (!rebase(hot, mixed)) return general_reset(hot);
  set_gate(hot, gate);
  return 0;
}

APART int reset_otherwise(struct tare_set *hot) {
  uintptr_t gate = hot ? load_gate(hot) : GATE_CLOSED;
  return is_running(gate) ? reset(hot, true, gate) : general_reset(hot);
}

int tare_reset(struct tare_set *hot) {
  uintptr_t gate;
  if (LIKELY(hot && suits_inline_form(hot, gate = load_gate(hot), GATE_INLINE)))
    return reset(hot, false, gate);
  return reset_otherwise(hot);
}

/* Resetting afterwards keeps the general start's own work out of the counts. */
APART int start_slowly(struct tare_set *hot) {
  int error = general_start(hot);
  return error || load_gate(hot) == GATE_CLOSED ? error : tare_reset(hot);
}

BODY int start(struct tare_set *hot, bool mixed, uintptr_t gate) {
  if (!rebase(hot, mixed)) return start_slowly(hot);
  SHARED_STORE(*hot->parking, NULL);
  SHARED_STORE(hot->state, SET_RUNNING);
  set_gate(hot, gate - GATE_PARKED);
  return 0;
}

APART int start_otherwise(struct tare_set *hot) {
  uintptr_t gate = hot ? load_gate(hot) : GATE_CLOSED;
  return is_running(gate - GATE_PARKED) ? start(hot, true, gate) : start_slowly(hot);
}

int tare_start(struct tare_set *hot) {
  uintptr_t gate;
  if (LIKELY(hot && suits_inline_form(hot, gate = load_gate(hot), GATE_INLINE_PARKED)))
    return start(hot, false, gate);
  return start_otherwise(hot);
}

APART int stop_slowly(struct tare_set *hot, int64_t *values) {
  set_gate(hot, GATE_CLOSED);
  return general_stop(hot, values);
}

BODY int stop(struct tare_set *hot, bool mixed, uintptr_t gate, int64_t *values) {
  struct moment moment;
  set_gate(hot, GATE_BUSY);
  if (!LIKELY(begin_reading(hot, mixed, true, &moment))) return stop_slowly(hot, values);
  const struct tare_slot *slot = hot->slots;
  int64_t *final = hot->finals, *value = values;
  struct tare_step step;
  do {
    step = take_step(&slot, mixed, moment);
    SHARED_STORE(*final, (int64_t)step.count);
    final++;
    if (values) *value++ = (int64_t)step.count;
    if (is_stale(step)) return stop_slowly(hot, values);
  } while (step.more >= 0);
  SHARED_STORE(hot->last_tick, moment.tick);
  if (mixed && hot->fenced) arch_fence();
  __atomic_store_n(&hot->state, SET_STOPPED_FAST, __ATOMIC_RELEASE);
  struct tare_set **parking = hot->parking;
  if (!LIKELY(!SHARED_LOAD(*parking))) {
    set_gate(hot, GATE_CLOSED);
    return general_finish_stop(hot);
  }
  SHARED_STORE(*parking, hot);
  set_gate(hot, gate + GATE_PARKED);
  return 0;
}

APART int stop_otherwise(struct tare_set *hot, int64_t *values) {
  uintptr_t gate = hot ? load_gate(hot) : GATE_CLOSED;
  return is_running(gate) ? stop(hot, true, gate, values) : general_stop(hot, values);
}

int tare_stop(struct tare_set *hot, int64_t *values) {
  uintptr_t gate;
  if (LIKELY(hot && values && suits_inline_form(hot, gate = load_gate(hot), GATE_INLINE)))
    return stop(hot, false, gate, values);
  return stop_otherwise(hot, values);
}

/* Takes back the first `count` slots' part, so that the whole interval is scaled by its times. */
APART int accumulate_slowly(struct tare_set *hot, int64_t *totals, size_t count) {
  for (size_t i = 0; i < count; i++) {
    totals[i] = (int64_t)((uint64_t)totals[i] - (uint64_t)hot->finals[i]);
    SHARED_STORE(hot->slots[i].bias, hot->slots[i].bias + (uint64_t)hot->finals[i]);
  }
  set_gate(hot, GATE_CLOSED);
  return general_accumulate(hot, totals);
}

BODY int accumulate(struct tare_set *hot, bool mixed, uintptr_t gate, int64_t *totals) {
  struct moment moment;
  set_gate(hot, GATE_BUSY);
  if (!LIKELY(begin_reading(hot, mixed, true, &moment))) return accumulate_slowly(hot, totals, 0);
  const struct tare_slot *slot = hot->slots;
  int64_t *final = hot->finals, *total = totals;
  struct tare_step step;
  do {
    step = take_step(&slot, mixed, moment);
    if (is_stale(step)) return accumulate_slowly(hot, totals, (size_t)(total - totals));
    zero_slot(&slot, step);
    *final++ = (int64_t)step.count;
    *total = (int64_t)((uint64_t)*total + step.count);
    total++;
  } while (step.more >= 0);
  SHARED_STORE(hot->base_tick, moment.tick);
  end_reading(hot, mixed, moment);
  set_gate(hot, gate);
  return 0;
}

APART int accumulate_otherwise(struct tare_set *hot, int64_t *totals) {
  uintptr_t gate = hot && totals ? load_gate(hot) : GATE_CLOSED;
  return is_running(gate) ? accumulate(hot, true, gate, totals) : general_accumulate(hot, totals);
}

int tare_accumulate(struct tare_set *hot, int64_t *totals) {
  uintptr_t gate;
  if (LIKELY(hot && totals && suits_inline_form(hot, gate = load_gate(hot), GATE_INLINE)))
    return accumulate(hot, false, gate, totals);
  return accumulate_otherwise(hot, totals);
}
