/* A read writes nothing that matters, so a signal handler may interrupt it with any call on the
 * set. A value from one slot is right in any case. One from several is right if the set's
 * generation is the same before and after. */
#define TARE_NO_INLINE
#include "counters/fast_reads.h"

#include "counters/cache.h"
#include "counters/form.h"
#include "counters/general.h"
#include "counters/interval.h"
#include "counters/slots.h"

ALWAYS_INLINE uint32_t generation_of(const struct tare_set *hot) {
  signal_fence();
  uint32_t generation = SHARED_LOAD(hot->generation);
  signal_fence();
  return generation;
}

/* The flags that tare_slot_step() loaded. */
ALWAYS_INLINE uint32_t flags_of(struct tare_step step) {
  return (uint32_t)((uint64_t)step.more >> 32);
}

static int read_direct(struct tare_set *hot, int64_t *values) {
  uint32_t generation = generation_of(hot); /* the clocks' slots must be as old as the tick */
  return LIKELY(slots_read(hot, hot->slots, REACH_SOFTWARE, false, values, NULL) &&
                generation_of(hot) == generation)
             ? 0
             : general_read(hot, values);
}

NEVER_INLINE int fill_later_missing(const struct tare_set *hot, int64_t *values) {
  const struct form *form = &set_of(hot)->form;
  for (unsigned v = form->first_missing; v < form->term_count; v++)
    if (form->terms[v].flags & TERM_IS_MISSING) values[v] = TARE_MISSING;
  return TARE_SOME_NOT_COUNTED;
}

static int read_some_missing(struct tare_set *hot, int64_t *values) {
  const struct tare_slot *slot = hot->slots;
  struct tare_step step;
  do {
    step = tare_slot_step(&slot);
    values[(uint8_t)(flags_of(step) >> SLOT_VALUE_SHIFT)] = (int64_t)step.count;
    if (is_stale(step)) return general_read(hot, values);
  } while (step.more >= 0);
  const struct form *form = &set_of(hot)->form;
  unsigned later_missing = form->later_missing;
  values[form->first_missing] = TARE_MISSING;
  return LIKELY(!later_missing) ? TARE_SOME_NOT_COUNTED : fill_later_missing(hot, values);
}

static int read_sums(struct tare_set *hot, int64_t *values) {
  uint32_t generation = generation_of(hot);
  const struct tare_slot *slot = hot->slots;
  int64_t *value = values;
  struct tare_step step;
  do {
    uint64_t sum = 0;
    do {
      step = tare_slot_step(&slot);
      if (is_stale(step)) return general_read(hot, values);
      sum += step.count;
    } while (flags_of(step) & SLOT_ADDS_NEXT);
    *value++ = (int64_t)sum;
  } while (step.more >= 0);
  return LIKELY(generation_of(hot) == generation) ? 0 : general_read(hot, values);
}

ALWAYS_INLINE int read_terms(struct tare_set *hot, enum reach reach, int64_t *counts,
                             int64_t *values) {
  uint32_t generation = generation_of(hot);
  return LIKELY(slots_read(hot, hot->slots, reach, false, counts, NULL) &&
                generation_of(hot) == generation)
             ? values_of_exact_counts(set_of(hot), counts, values)
             : general_read(hot, values);
}

enum { FEW_INPUTS = 32 }; /* an array of a fixed size takes fewer instructions to make */

static int read_hardware_terms(struct tare_set *hot, int64_t *values) {
  int64_t counts[FEW_INPUTS];
  return read_terms(hot, REACH_HARDWARE, counts, values);
}

static int read_mixed_terms(struct tare_set *hot, int64_t *values) {
  int64_t counts[set_of(hot)->form.input_count];
  return read_terms(hot, REACH_ANY, counts, values);
}

/* Returns the input's bits of enum tare_result. */
ALWAYS_INLINE int scale_input(struct input_times times, int64_t since_ns, int64_t count,
                              int64_t *scaled) {
  if (times.waits)
    times.lost_ns = times.lost_ns + since_ns > 0 ? times.lost_ns + since_ns : 1;
  else
    times.running_ns += since_ns;
  *scaled = count;
  if (times.lost_ns <= 0) return 0;
  if (times.running_ns <= 0) {
    *scaled = TARE_MISSING;
    return TARE_SOME_NOT_COUNTED;
  }
  *scaled = scale_up(count, (uint64_t)times.running_ns, (uint64_t)times.lost_ns);
  return TARE_SOME_ESTIMATED;
}

/* Gives the used inputs' counts as if each had been counting all the time. `estimated` may be NULL.
 */
ALWAYS_INLINE int scale_inputs(const struct counter_set *set, uint64_t tick, const int64_t *counts,
                               int64_t *scaled, bool *estimated) {
  uint64_t base_tick = SHARED_LOAD(hot_of(set)->base_tick);
  int64_t since_ns = (int64_t)cache_ns_since_refresh(&set->cache, tick);
  if (base_tick) since_ns -= (int64_t)cache_ns_since_refresh(&set->cache, base_tick);
  const struct input_times *input_times = set->form.input_times;
  int result = 0;
  for (size_t i = 0, count = set->form.used_inputs; i < count; i++) {
    struct input_times times = input_times[i];
    if (base_tick) times.running_ns = times.lost_ns = 0;
    int bits = scale_input(times, since_ns, counts[i], &scaled[i]);
    if (estimated) estimated[i] = bits;
    result |= bits;
  }
  return result;
}

int values_of_scaled_counts(const struct counter_set *set, uint64_t tick, const int64_t *counts,
                            int64_t *values) {
  const struct form *form = &set->form;
  if (form->kind == FORM_IDENTITY) return scale_inputs(set, tick, counts, values, NULL);
  int64_t scaled[form->input_count];
  bool estimated[form->input_count];
  *scaled = 0; /* for the terms of values that are never counted */
  int result = scale_inputs(set, tick, counts, scaled, estimated);
  return form_apply_terms(form, scaled, values) ? form->result | result
                                                : form_run(set, scaled, estimated, values);
}

static int read_scaled(struct tare_set *hot, int64_t *values) {
  const struct counter_set *set = set_of(hot);
  int64_t counts[set->form.input_count];
  uint64_t tick;
  uint32_t generation = generation_of(hot);
  if (!LIKELY(slots_read(hot, set->form.scaled_slots, REACH_ANY, true, counts, &tick)))
    return general_read(hot, values);
  int result = values_of_scaled_counts(set, tick, counts, values);
  return LIKELY(generation_of(hot) == generation) ? result : general_read(hot, values);
}

tare_reader *fast_reader_for(const struct counter_set *set, bool has_mixed_slots) {
  const struct form *form = &set->form;
  const struct loan *loan = loan_of(hot_of(set));
  if (loan->is_scaled) return read_scaled;
  if (loan->is_direct) return read_direct;
  if (has_mixed_slots || form->input_count > FEW_INPUTS) return read_mixed_terms;
  if (form->kind == FORM_SOME_MISSING) return read_some_missing;
  return form->kind == FORM_SUMS ? read_sums : read_hardware_terms;
}

int tare_read(struct tare_set *hot, int64_t *values) {
  if (!LIKELY(hot && values)) return general_read(hot, values);
  uintptr_t key = gate_key(hot);
#ifdef TARE_HAS_USER_READ
  if (LIKELY(key == GATE_INLINE && tare_slots_read(hot, values))) return 0;
#endif
  return (key == GATE_FORMED ? SHARED_LOAD(hot->read) : general_read)(hot, values);
}
