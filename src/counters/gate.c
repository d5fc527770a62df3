#include "counters/gate.h"

#include <string.h>

#include "counters/cache.h"
#include "counters/form.h"
#include "counters/group.h"
#include "counters/interval.h"
#include "counters/slots.h"
#include "counters/state.h"

/* An input's slot reads its lead, and has what the other counters grew by in its bias. */
static uint64_t bias_for(const struct counter_set *set, const struct input *input,
                         const uint64_t *base) {
  return input_growth(input, base, set->cache.snapshot);
}

/* Writes the kernel's counts for a moment at which a slot with this bias gave `count`. */
static void write_counts(const struct counter_set *set, const struct input *input, uint64_t bias,
                         int64_t count, uint64_t *snapshot) {
  for (unsigned i = 0; i < input->count; i++) {
    uint64_t moved = input->counters[i] == input->lead ? (uint64_t)count - bias : 0;
    snapshot[input->words[i]] = set->cache.snapshot[input->words[i]] + moved;
  }
}

void gate_snapshot_at(const struct counter_set *set, uint64_t tick, const int64_t *counts,
                      uint64_t *snapshot) {
  const struct tare_slot *slots = loan_of(hot_of(set))->slots;
  cache_times_at(set, tick, snapshot);
  for (unsigned i = 0; i < set->form.input_count; i++) {
    const struct input *input = &set->form.inputs[i];
    uint64_t bias = slots ? slots[i].bias : bias_for(set, input, set->base);
    write_counts(set, input, bias, counts[i], snapshot);
  }
}

/* Brings copies of `base` and `end` up to date with what the fast calls have done. */
static void settle(const struct counter_set *set, enum set_state state, uint64_t *base,
                   uint64_t *end) {
  const struct tare_set *hot = hot_of(set);
  const struct tare_slot *slots = loan_of(hot)->slots;
  uint64_t base_tick = SHARED_LOAD(hot->base_tick);
  if (!slots || state == SET_PARKED || (!base_tick && state != SET_PARKED_FAST)) return;
  if (base_tick) cache_times_at(set, base_tick, base);
  if (state == SET_PARKED_FAST) cache_times_at(set, SHARED_LOAD(hot->final_tick), end);
  for (unsigned i = 0; i < set->form.input_count; i++) {
    const struct input *input = &set->form.inputs[i];
    uint64_t bias = SHARED_LOAD(slots[i].bias);
    if (bias != bias_for(set, input, base)) write_counts(set, input, bias, 0, base);
    if (state == SET_PARKED_FAST) write_counts(set, input, bias, SHARED_LOAD(hot->finals[i]), end);
  }
}

static bool is_busy(const struct tare_set *hot) {
  order_loads();
  bool busy = SHARED_LOAD(hot->gate) == GATE_BUSY;
  order_loads();
  return busy;
}

bool gate_peek(const struct counter_set *set, uint64_t *base, uint64_t *end,
               enum set_state *state) {
  const struct tare_set *hot = hot_of(set);
  const struct loan *loan = loan_of(hot);
  uint32_t generation = SHARED_LOAD(hot->generation);
  bool was_busy = is_busy(hot);
  *state = __atomic_load_n(&hot->state, __ATOMIC_ACQUIRE);
  memcpy(base, set->base, set->word_count * sizeof *base);
  memcpy(end, set->end, set->word_count * sizeof *end);
  settle(set, *state, base, end);
  if (!loan->slots || (set->form.kind == FORM_IDENTITY && !loan->is_scaled) || set_is_callers(set))
    return true;
  return !was_busy && !is_busy(hot) && SHARED_LOAD(hot->generation) == generation;
}

void gate_take_back(struct counter_set *set) {
  struct tare_set *hot = hot_of(set);
  struct loan *loan = loan_of(hot);
  SHARED_STORE(hot->gate, GATE_CLOSED);
  /* This may be a signal handler, above a fast read that is already past the gate. */
  for (unsigned i = 0; i < set->form.input_count; i++) loan->slots[i].seen = NEVER_A_LOCK;
  next_generation(hot);
  settle(set, hot->state, set->base, set->end);
  /* The fast calls do not accumulate while there is something to carry, so this was a reset. */
  if (hot->base_tick && !loan->accumulates) interval_forget_carries(set);
  if (hot->state == SET_PARKED_FAST) state_change(set, SET_PARKED);
  signal_fence();
  loan->slots = NULL;
  signal_fence();
}

enum exactness { UNFIT, EXACT, INEXACT };

static bool has_evicted_group(const struct counter_set *set, struct interval interval) {
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++)
    if (interval.from[group->word + WORD_HEALTH] == HEALTH_EVICTED ||
        interval.to[group->word + WORD_HEALTH] == HEALTH_EVICTED)
      return true;
  return false;
}

/* Chooses for each input the counter that counts, or would, on the thread's type of core. */
static void choose_leads(struct counter_set *set, const struct pmu *current) {
  for (struct input *input = set->form.inputs; input < set->form.inputs + set->form.input_count;
       input++)
    for (unsigned i = 0; i < input->count; i++)
      if (group_of(set, input->counters[i])->pmu == current) input->lead = input->counters[i];
}

static bool input_waits(const struct counter_set *set, const struct input *input,
                        const struct pmu *current) {
  const struct group *group = group_of(set, input->lead);
  return group->mode == GROUP_WAITING &&
         (!group_follows_thread(set, group) || group->pmu == current);
}

/* Writes each input's times. A stopped set has none, as its next call is a start. */
static enum exactness judge_inputs(struct counter_set *set, const struct pmu *current, bool running,
                                   bool *waits) {
  uint64_t tick = ticks_now(), now[set->word_count];
  int64_t elapsed_ns = (int64_t)cache_ns_since_refresh(&set->cache, tick);
  cache_times_at(set, tick, now);
  bool has_lost = false;
  for (unsigned i = 0; i < set->form.input_count; i++) {
    const struct input *input = &set->form.inputs[i];
    struct input_times *times = &set->form.input_times[i];
    times->waits = input_waits(set, input, current);
    struct pmu_share share = {0};
    if (running) share = interval_input_share(set, input, (struct interval){set->base, now});
    times->running_ns = (int64_t)share.running_ns - (times->waits ? 0 : elapsed_ns);
    times->lost_ns = (int64_t)share.lost_ns - (times->waits ? elapsed_ns : 0);
    if (i >= set->form.used_inputs) continue;
    if (share.is_doubtful && !set->form.scales) return UNFIT;
    *waits |= times->waits;
    has_lost |= share.lost_ns != 0;
  }
  if (!*waits && !has_lost) return EXACT;
  return set->form.scales ? INEXACT : UNFIT;
}

static bool can_accumulate(const struct counter_set *set) {
  const struct loan *loan = loan_of(hot_of(set));
  for (const struct value *value = set->values; value < set->values + set->value_count; value++)
    if (value->uncounted_ns || (loan->is_direct && value->total_is_missing)) return false;
  return set->form.adds_whole && !loan->is_scaled;
}

/* Marks each slot with its place in a form that is applied as the slots are read. */
static void mark_slots(const struct form *form, struct tare_slot *slot) {
  unsigned value = 0;
  for (const struct term *term = form->terms; term < form->terms + form->term_count; term++) {
    if (term->flags & TERM_CONTINUES) slot->flags |= SLOT_ADDS_NEXT;
    if (!(term->flags & TERM_IS_MISSING)) slot++->flags |= value << SLOT_VALUE_SHIFT;
    value += !(term->flags & TERM_CONTINUES);
  }
}

/* Returns the flags of the counters' slots, taken together. */
static uint32_t fill_slots(const struct counter_set *set, struct tare_slot *slots) {
  uint32_t flags = 0;
  for (unsigned i = 0; i < set->form.input_count; i++) {
    const struct input *input = &set->form.inputs[i];
    slots[i] = set->counters[input->lead].slot;
    slots[i].bias = bias_for(set, input, set->base);
    flags |= slots[i].flags;
  }
  if (set->form.kind == FORM_SUMS || set->form.kind == FORM_SOME_MISSING)
    mark_slots(&set->form, slots);
  slots[set->form.input_count - 1].flags |= TARE_SLOT_LAST;
  return flags;
}

void gate_lend(struct counter_set *set) {
  struct tare_set *hot = hot_of(set);
  struct loan *loan = loan_of(hot);
  if (loan->net || set->is_shut) return;
  bool running = hot->state == SET_RUNNING, waits = false;
  const struct group *live = set->events.names->core_count > 1 ? groups_find_live(set) : NULL;
  if (live) choose_leads(set, live->pmu);
  struct interval so_far = {running ? set->base : set->cache.snapshot, set->cache.snapshot};
  enum exactness exactness = EXACT;
  if (!interval_is_exact(set, so_far))
    exactness = interval_has_break(so_far) || has_evicted_group(set, so_far)
                    ? UNFIT
                    : judge_inputs(set, live ? live->pmu : NULL, running, &waits);
  set->cache.is_unfit = exactness == UNFIT;
  if (exactness == UNFIT) return;
  loan->is_scaled = exactness == INEXACT;
  loan->waits = waits;
  struct tare_slot *slots = loan->is_scaled ? set->form.scaled_slots : hot->slots;
  uint32_t flags = fill_slots(set, slots);
  /* A slot that stands still on some type of core counts as mixed on all, since a read that a
   * signal handler interrupts goes on in its own way. */
  bool has_mixed_slots = flags || set->form.may_stand_still || hot->fenced || loan->is_scaled;
  bool is_identity = set->form.kind == FORM_IDENTITY && !loan->is_scaled;
  loan->is_mixed = has_mixed_slots || !ticks_use_cycles();
  loan->is_direct = is_identity && !(flags & SLOT_GUARDED) && ticks_use_cycles();
  loan->accumulates = can_accumulate(set);
  loan->has_clock = set->cache.has_clock;
  loan->cache_tick = set->cache.tick;
  loan->scaled_ns = set->cache.rate.scaled_ns;
  loan->window = set->cache.rate.window;
  hot->read = set->choose_reader(set, has_mixed_slots);
  hot->base_tick = 0;
  hot->ticks_are_cycles = ticks_use_cycles();
  next_generation(hot);
  signal_fence();
  loan->slots = slots;
  signal_fence();
  bool is_inline = is_identity && !has_mixed_slots && loan->accumulates;
  SHARED_STORE(hot->gate, set->owner.identity + (is_inline ? GATE_INLINE : GATE_FORMED) +
                              (running ? 0 : GATE_PARKED));
}
