/* Start, reset, accumulate and stop while the gate is open: no lock, and no system call. */
#define TARE_NO_INLINE
#include "counters/fast_reads.h"
#include "counters/form.h"
#include "counters/general.h"
#include "counters/net.h"
#include "counters/slots.h"

ALWAYS_INLINE uintptr_t load_gate(const struct tare_set *hot) {
  return SHARED_LOAD(hot->gate);
}

ALWAYS_INLINE void set_gate(struct tare_set *hot, uintptr_t gate) {
  signal_fence();
  SHARED_STORE(hot->gate, gate);
  signal_fence();
}

ALWAYS_INLINE void set_state(struct tare_set *hot, enum set_state state) {
  signal_fence();
  SHARED_STORE(hot->state, state);
  signal_fence();
}

ALWAYS_INLINE bool suits_inline_form(const struct tare_set *hot, uintptr_t gate, uintptr_t key) {
  return LIKELY(gate == thread_identity() + key) && LIKELY(tick_is_inline(hot));
}

/* Makes the gate busy if it is open, with either key. A signal handler can change the loan or end
 * it until then, so the loan is looked at only afterwards. Slots that are not on loan are stale. */
ALWAYS_INLINE bool take_gate(struct tare_set *hot, uintptr_t parked, uintptr_t *gate) {
  if (!LIKELY(hot)) return false;
  uintptr_t key = (*gate = load_gate(hot)) - thread_identity();
  if (!LIKELY(key == GATE_FORMED + parked) && key != GATE_INLINE + parked) return false;
  set_gate(hot, GATE_BUSY);
  return true;
}

/* Once every input is counting again, a new baseline ends the need for scaling. The general calls
 * see that, and lend the set out as an exact one. */
ALWAYS_INLINE bool is_worth_keeping(const struct loan *loan) {
  return loan->slots && (!loan->is_scaled || loan->waits);
}

/* Makes the slot before `next` count from the step just taken. */
ALWAYS_INLINE void zero_slot(const struct tare_slot **next, struct tare_step step) {
  __asm__("" : "+r"(*next)); /* or GCC keeps two copies of the cursor */
  SHARED_STORE(((struct tare_slot *)*next)[-1].bias, step.bias - step.count);
}

/* Makes each slot count from zero as it is read. */
ALWAYS_INLINE bool rebase(struct tare_set *hot, const struct tare_slot *slot, enum reach reach) {
  struct moment moment;
  bool good = begin_reading(hot, reach, true, &moment);
  while (LIKELY(good)) {
    struct tare_step step = slot_step(&slot, reach, moment.elapsed_ns);
    if (is_stale(step)) break;
    zero_slot(&slot, step);
    if (step.more >= 0) continue;
    SHARED_STORE(hot->base_tick, moment.tick);
    end_reading(hot, reach, moment);
    return true;
  }
  return false;
}

ALWAYS_INLINE bool read_finals(struct tare_set *hot, const struct tare_slot *slots,
                               enum reach reach) {
  uint64_t tick;
  if (!LIKELY(slots_read(hot, slots, reach, true, hot->finals, &tick))) return false;
  SHARED_STORE(hot->final_tick, tick);
  return true;
}

/* Makes the slots count from where read_finals() found them. They seem to move at one instant, as
 * values that depend on several of them need. */
static void rebase_at_finals(struct tare_set *hot) {
  struct tare_slot *slots = loan_of(hot)->slots;
  set_state(hot, SET_STARTING);
  order_stores(); /* for gate_peek() on another CPU, as are the others here */
  for (unsigned i = 0; i < set_of(hot)->form.input_count; i++)
    SHARED_STORE(slots[i].bias, slots[i].bias - (uint64_t)hot->finals[i]);
  SHARED_STORE(hot->base_tick, hot->final_tick);
  set_state(hot, SET_RUNNING);
  next_generation(hot);
  order_stores();
}

NEVER_INLINE int reset_slowly(struct tare_set *hot) {
  set_gate(hot, GATE_CLOSED);
  return general_reset(hot);
}

NEVER_INLINE int reset_formed(struct tare_set *hot, uintptr_t gate) {
  const struct loan *loan = loan_of(hot);
  if (!is_worth_keeping(loan) || !read_finals(hot, loan->slots, REACH_ANY))
    return reset_slowly(hot);
  rebase_at_finals(hot);
  set_gate(hot, gate);
  return 0;
}

NEVER_INLINE int reset_otherwise(struct tare_set *hot) {
  uintptr_t gate;
  if (!take_gate(hot, 0, &gate)) return general_reset(hot);
  if (!loan_of(hot)->is_direct) return reset_formed(hot, gate);
  if (!rebase(hot, hot->slots, REACH_SOFTWARE)) return reset_slowly(hot);
  next_generation(hot);
  set_gate(hot, gate);
  return 0;
}

int tare_reset(struct tare_set *hot) {
  uintptr_t gate;
  if (!LIKELY(hot && suits_inline_form(hot, gate = load_gate(hot), GATE_INLINE)))
    return reset_otherwise(hot);
  set_gate(hot, GATE_BUSY);
  if (!rebase(hot, hot->slots, REACH_HARDWARE)) return reset_slowly(hot);
  set_gate(hot, gate);
  return 0;
}

/* Resetting afterwards keeps the general start's own work out of the counts. */
NEVER_INLINE int start_slowly(struct tare_set *hot) {
  if (is_net(hot)) return general_start(hot);
  int error = general_start(hot);
  return error || load_gate(hot) == GATE_CLOSED ? error : tare_reset(hot);
}

NEVER_INLINE int give_up_start(struct tare_set *hot) {
  set_gate(hot, GATE_CLOSED);
  return start_slowly(hot);
}

ALWAYS_INLINE int finish_start(struct tare_set *hot, uintptr_t gate) {
  SHARED_STORE(*hot->parking, NULL);
  SHARED_STORE(hot->state, SET_RUNNING);
  set_gate(hot, gate - GATE_PARKED);
  return 0;
}

/* Whoever looks meanwhile sees zeros, since the final values would need the old baseline's times.
 */
NEVER_INLINE int start_in_any_form(struct tare_set *hot, uintptr_t gate) {
  const struct tare_slot *slots = loan_of(hot)->slots;
  enum set_state parked = hot->state;
  set_state(hot, SET_STARTING);
  order_stores();
  bool done = slots && rebase(hot, slots, REACH_ANY);
  order_stores();
  if (LIKELY(done)) return finish_start(hot, gate);
  set_state(hot, parked);
  return give_up_start(hot);
}

NEVER_INLINE int start_hardware(struct tare_set *hot, uintptr_t gate) {
  order_stores();
  bool done = rebase(hot, hot->slots, REACH_HARDWARE);
  order_stores();
  return done ? finish_start(hot, gate) : give_up_start(hot);
}

NEVER_INLINE int start_software(struct tare_set *hot, uintptr_t gate) {
  return rebase(hot, hot->slots, REACH_SOFTWARE) ? finish_start(hot, gate) : give_up_start(hot);
}

NEVER_INLINE int start_otherwise(struct tare_set *hot) {
  uintptr_t gate;
  if (!take_gate(hot, GATE_PARKED, &gate)) return start_slowly(hot);
  next_generation(hot);
  if (loan_of(hot)->is_direct) return start_software(hot, gate);
  return loan_of(hot)->is_mixed ? start_in_any_form(hot, gate) : start_hardware(hot, gate);
}

int tare_start(struct tare_set *hot) {
  uintptr_t gate;
  if (!LIKELY(hot && suits_inline_form(hot, gate = load_gate(hot), GATE_INLINE + GATE_PARKED)))
    return start_otherwise(hot);
  set_gate(hot, GATE_BUSY);
  return rebase(hot, hot->slots, REACH_HARDWARE) ? finish_start(hot, gate) : give_up_start(hot);
}

NEVER_INLINE int stop_slowly(struct tare_set *hot, int64_t *values) {
  set_gate(hot, GATE_CLOSED);
  return general_stop(hot, values);
}

NEVER_INLINE int stop_without_parking(struct tare_set *hot, int result) {
  set_gate(hot, GATE_CLOSED);
  int error = general_finish_stop(hot);
  return error ? error : result;
}

ALWAYS_INLINE int finish_stop(struct tare_set *hot, uintptr_t gate, int result) {
  __atomic_store_n(&hot->state, SET_PARKED_FAST, __ATOMIC_RELEASE);
  struct tare_set **parking = hot->parking;
  if (!LIKELY(!SHARED_LOAD(*parking))) return stop_without_parking(hot, result);
  SHARED_STORE(*parking, hot);
  set_gate(hot, gate + GATE_PARKED);
  return result;
}

/* For slots that are the values. */
ALWAYS_INLINE int stop_direct(struct tare_set *hot, enum reach reach, uintptr_t gate,
                              int64_t *values) {
  struct moment moment;
  if (!LIKELY(begin_reading(hot, reach, true, &moment))) return stop_slowly(hot, values);
  const struct tare_slot *slot = hot->slots;
  int64_t *final = hot->finals, *value = values;
  struct tare_step step;
  do {
    step = slot_step(&slot, reach, moment.elapsed_ns);
    SHARED_STORE(*final, (int64_t)step.count);
    final++;
    if (values) *value++ = (int64_t)step.count;
    if (is_stale(step)) return stop_slowly(hot, values);
  } while (step.more >= 0);
  SHARED_STORE(hot->final_tick, moment.tick);
  end_reading(hot, reach, moment);
  return finish_stop(hot, gate, 0);
}

NEVER_INLINE int stop_in_any_form(struct tare_set *hot, uintptr_t gate, int64_t *values) {
  const struct loan *loan = loan_of(hot);
  const struct counter_set *set = set_of(hot);
  if (!is_worth_keeping(loan) || !read_finals(hot, loan->slots, REACH_ANY))
    return stop_slowly(hot, values);
  int64_t unwanted[set->value_count];
  if (!values) values = unwanted;
  return finish_stop(hot, gate,
                     loan->is_scaled
                         ? values_of_scaled_counts(set, hot->final_tick, hot->finals, values)
                         : values_of_exact_counts(set, hot->finals, values));
}

NEVER_INLINE int finish_stop_by_programs(struct tare_set *hot, uintptr_t gate, int64_t *values) {
  return finish_stop(hot, gate, form_run(set_of(hot), hot->finals, NULL, values));
}

NEVER_INLINE int stop_hardware(struct tare_set *hot, uintptr_t gate, int64_t *values) {
  if (!read_finals(hot, hot->slots, REACH_HARDWARE)) return stop_slowly(hot, values);
  const struct form *form = &set_of(hot)->form;
  return LIKELY(form_apply_terms(form, hot->finals, values))
             ? finish_stop(hot, gate, form->result)
             : finish_stop_by_programs(hot, gate, values);
}

NEVER_INLINE int stop_software(struct tare_set *hot, uintptr_t gate, int64_t *values) {
  return stop_direct(hot, REACH_SOFTWARE, gate, values);
}

NEVER_INLINE int stop_otherwise(struct tare_set *hot, int64_t *values) {
  uintptr_t gate;
  if (!take_gate(hot, 0, &gate)) return general_stop(hot, values);
  if (loan_of(hot)->is_direct) return stop_software(hot, gate, values);
  return loan_of(hot)->is_mixed || !values ? stop_in_any_form(hot, gate, values)
                                           : stop_hardware(hot, gate, values);
}

int tare_stop(struct tare_set *hot, int64_t *values) {
  uintptr_t gate;
  if (!LIKELY(hot && values && suits_inline_form(hot, gate = load_gate(hot), GATE_INLINE)))
    return stop_otherwise(hot, values);
  set_gate(hot, GATE_BUSY);
  return stop_direct(hot, REACH_HARDWARE, gate, values);
}

/* Takes back the first `count` slots' part, so that the whole interval is scaled by its times. */
NEVER_INLINE int accumulate_slowly(struct tare_set *hot, int64_t *totals, size_t count) {
  for (size_t i = 0; i < count; i++) {
    totals[i] = (int64_t)((uint64_t)totals[i] - (uint64_t)hot->finals[i]);
    SHARED_STORE(hot->slots[i].bias, hot->slots[i].bias + (uint64_t)hot->finals[i]);
  }
  set_gate(hot, GATE_CLOSED);
  return general_accumulate(hot, totals);
}

ALWAYS_INLINE int accumulate_direct(struct tare_set *hot, enum reach reach, uintptr_t gate,
                                    int64_t *totals) {
  struct moment moment;
  if (!LIKELY(begin_reading(hot, reach, true, &moment))) return accumulate_slowly(hot, totals, 0);
  const struct tare_slot *slot = hot->slots;
  int64_t *final = hot->finals, *total = totals;
  struct tare_step step;
  do {
    step = slot_step(&slot, reach, moment.elapsed_ns);
    if (is_stale(step)) return accumulate_slowly(hot, totals, (size_t)(total - totals));
    zero_slot(&slot, step);
    SHARED_STORE(*final, (int64_t)step.count);
    final++;
    *total = (int64_t)((uint64_t)*total + step.count);
    total++;
  } while (step.more >= 0);
  SHARED_STORE(hot->base_tick, moment.tick);
  end_reading(hot, reach, moment);
  if (reach != REACH_HARDWARE) next_generation(hot);
  set_gate(hot, gate);
  return 0;
}

/* A sum that overflows leaves time to carry over, which only the general call does. */
static bool all_add_up(const struct counter_set *set, const int64_t *values) {
  for (unsigned v = 0; v < set->value_count; v++) {
    const struct event *event = set->values[v].event;
    if (values[v] == TARE_MISSING && !event->error && event->program.additive) return false;
  }
  return true;
}

NEVER_INLINE int accumulate_formed(struct tare_set *hot, uintptr_t gate, int64_t *totals) {
  const struct counter_set *set = set_of(hot);
  int64_t values[set->value_count];
  if (!read_finals(hot, hot->slots, REACH_ANY)) return accumulate_slowly(hot, totals, 0);
  int result = values_of_exact_counts(set, hot->finals, values);
  if (result & TARE_SOME_NOT_COUNTED && !all_add_up(set, values))
    return accumulate_slowly(hot, totals, 0);
  rebase_at_finals(hot);
  for (unsigned v = 0; v < set->value_count; v++) {
    bool adds = values[v] != TARE_MISSING && set->values[v].event->program.additive &&
                totals[v] != TARE_MISSING;
    totals[v] = adds ? (int64_t)((uint64_t)totals[v] + (uint64_t)values[v]) : TARE_MISSING;
    if (!adds) result |= TARE_SOME_NOT_COUNTED;
  }
  set_gate(hot, gate);
  return result;
}

NEVER_INLINE int accumulate_otherwise(struct tare_set *hot, int64_t *totals) {
  uintptr_t gate;
  if (!totals || !take_gate(hot, 0, &gate)) return general_accumulate(hot, totals);
  if (!LIKELY(loan_of(hot)->accumulates)) return accumulate_slowly(hot, totals, 0);
  return loan_of(hot)->is_direct ? accumulate_direct(hot, REACH_SOFTWARE, gate, totals)
                                 : accumulate_formed(hot, gate, totals);
}

int tare_accumulate(struct tare_set *hot, int64_t *totals) {
  uintptr_t gate;
  if (!LIKELY(hot && totals && suits_inline_form(hot, gate = load_gate(hot), GATE_INLINE)))
    return accumulate_otherwise(hot, totals);
  set_gate(hot, GATE_BUSY);
  return accumulate_direct(hot, REACH_HARDWARE, gate, totals);
}
