#include "counters/overhead.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <string.h>

#include "counters/access.h"
#include "counters/measurements.h"
#include "counters/net.h"
#include "support/error.h"

enum { LONGEST_WAIT_FOR_TURNS_NS = 100000000 };

struct trial {
  tare_trial *run;
  void *context;
  unsigned rounds;
};

/* The rest of what trials change, and a stopped set must keep. */
struct saved_state {
  struct kept_counts counts;
  struct value *values;
  uint64_t *credits; /* of each counter's fault ring */
  uint64_t reads, final_tick;
  struct tare_statistics statistics;
};

static void keep(struct counter_set *set, struct saved_state *kept) {
  kept->counts.state = state_of(set);
  memcpy(kept->counts.base, set->base, set->word_count * sizeof *set->base);
  memcpy(kept->counts.end, set->end, set->word_count * sizeof *set->end);
  memcpy(kept->values, set->values, set->value_count * sizeof *set->values);
  for (unsigned c = 0; c < set->counter_count; c++) {
    kept->credits[c] = set->counters[c].ring.credit;
    SHARED_STORE(set->counters[c].overhead, 0);
    SHARED_STORE(set->counters[c].has_overhead, false);
  }
  kept->reads = loan_of(hot_of(set))->reads;
  kept->final_tick = hot_of(set)->final_tick;
  kept->statistics = set->cache.statistics;
  set->kept_counts = &kept->counts;
}

static void restore(struct counter_set *set, const struct saved_state *kept) {
  enum set_state state = state_of(set);
  if (state != SET_NEW && (state != SET_PARKED || kept->counts.state != SET_PARKED)) {
    if (state == SET_PARKED) SHARED_STORE(*hot_of(set)->parking, NULL);
    state_disable(set, kept->counts.state == SET_NEW ? SET_NEW : SET_STOPPED);
  }
  memcpy(set->base, kept->counts.base, set->word_count * sizeof *set->base);
  memcpy(set->end, kept->counts.end, set->word_count * sizeof *set->end);
  for (unsigned v = 0; v < set->value_count; v++) {
    set->values[v].uncounted_ns = kept->values[v].uncounted_ns;
    set->values[v].remainder = kept->values[v].remainder;
  }
  for (unsigned c = 0; c < set->counter_count; c++) set->counters[c].ring.credit = kept->credits[c];
  loan_of(hot_of(set))->reads = kept->reads;
  hot_of(set)->final_tick = kept->final_tick;
  set->cache.statistics = kept->statistics;
  set->kept_counts = NULL;
}

/* Trials are no reason to switch a fault ring on, which would change what they measure. */
static void withhold_credit(struct counter_set *set) {
  for (unsigned c = 0; c < set->counter_count; c++) set->counters[c].ring.credit = 0;
  loan_of(hot_of(set))->reads = 0;
}

static int fail_bad_trial(void) {
  return fail(-EINVAL, "cannot measure the overhead: the trial must start the set and stop it.");
}

/* It leaves the gate as it is, so that the next start is as fast as a program's. */
static int take_measurements(const struct counter_set *set, struct measurements *measurements) {
  uint64_t base[set->word_count], end[set->word_count];
  enum set_state state;
  gate_peek(set, base, end, &state);
  if (state == SET_RUNNING || !state_has_values(state)) return fail_bad_trial();
  for (unsigned c = 0; c < set->counter_count; c++) {
    const struct group *group = group_of(set, c);
    unsigned word = set->counters[c].word;
    if (!group->pmu->system_wide && group_is_exact(group, (struct interval){base, end}))
      measurements_add(&measurements[c], (int64_t)(end[word] - base[word]));
  }
  return 0;
}

/* Whether some event has yet to get its turn on a PMU on which another has counted. */
static bool awaits_turn(const struct counter_set *set, const struct measurements *measurements) {
  for (unsigned waiting = 0; waiting < set->counter_count; waiting++)
    for (unsigned c = 0; c < set->counter_count && !measurements_suffice(&measurements[waiting]);
         c++)
      if (measurements[c].count && group_of(set, c)->pmu == group_of(set, waiting)->pmu)
        return true;
  return false;
}

static int run_trials(struct counter_set *set, struct trial trial,
                      struct measurements *measurements) {
  uint64_t first_stop = hot_of(set)->final_tick, began_ns = ticks_clock_ns();
  for (unsigned round = 0;
       round < trial.rounds ||
       (awaits_turn(set, measurements) && ticks_clock_ns() - began_ns < LONGEST_WAIT_FOR_TURNS_NS);
       round++) {
    withhold_credit(set);
    int error = trial.run(trial.context);
    if (error >= 0) error = take_measurements(set, measurements);
    if (error) return error;
  }
  return hot_of(set)->final_tick == first_stop ? fail_bad_trial() : 0;
}

static void store_overheads(struct counter_set *set, const struct measurements *measurements) {
  for (unsigned c = 0; c < set->counter_count; c++) {
    if (!measurements_suffice(&measurements[c])) continue;
    SHARED_STORE(set->counters[c].overhead, measurements_typical(&measurements[c]));
    SHARED_STORE(set->counters[c].has_overhead, true);
  }
  /* A wrapper runs the same code on the types of core that the trials did not visit. */
  for (unsigned i = 0; i < set->form.input_count; i++) {
    const unsigned *alike = set->form.inputs[i].counters, count = set->form.inputs[i].count;
    for (unsigned from = 0; from < count; from++)
      for (unsigned to = 0; to < count; to++)
        if (set->counters[alike[from]].has_overhead && !set->counters[alike[to]].has_overhead)
          SHARED_STORE(set->counters[alike[to]].overhead, set->counters[alike[from]].overhead);
  }
}

/* A handler that read the set would get a trial's counts. Faults cannot be held back. */
static void hold_back_signals(sigset_t *before) {
  static const int faults[] = {SIGSEGV, SIGILL, SIGBUS, SIGTRAP, SIGFPE, SIGSYS};
  sigset_t held;
  sigfillset(&held);
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&held, faults[i]);
  pthread_sigmask(SIG_BLOCK, &held, before);
}

/* For a stopped set that the caller has entered, and that this leaves. */
NEVER_INLINE int measure(struct counter_set *set, struct trial trial) {
  uint64_t base[set->word_count], end[set->word_count], credits[set->counter_count + 1];
  struct value values[set->value_count];
  struct saved_state kept = {
      .counts = {.base = base, .end = end}, .values = values, .credits = credits};
  struct measurements measurements[set->counter_count + 1];
  sigset_t signals;
  memset(measurements, 0, sizeof measurements);
  hold_back_signals(&signals);
  keep(set, &kept);
  SHARED_STORE(set->was_tried, true);
  access_leave(set);
  int error = run_trials(set, trial, measurements);
  access_enter(set);
  if (!error) store_overheads(set, measurements);
  restore(set, &kept);
  access_leave(set);
  pthread_sigmask(SIG_SETMASK, &signals, NULL);
  return error;
}

static bool can_be_tried(const struct counter_set *set) {
  return set->owner.thread && !set->overflow;
}

int tare_measure_overhead(struct tare_set *hot, tare_trial *run, void *context) {
  if (!run) return fail_bad_trial();
  int error = access_enter_to_change(hot, "measure the overhead of");
  if (error) return error;
  struct counter_set *set = set_of(hot);
  const char *name = set->events.events[0].name;
  if (!can_be_tried(set))
    error = fail(-EINVAL,
                 "cannot measure the overhead of the set of \"%.80s\": that needs "
                 "TARE_SCOPE_THREAD, and no overflow.",
                 name);
  else if (state_of(set) == SET_RUNNING || set->kept_counts)
    error = fail(-EALREADY,
                 "cannot measure the overhead of the set of \"%.80s\": it is running. Call "
                 "tare_stop() first.",
                 name);
  /* The extra rounds let an interpreter's code settle. */
  if (!error) return measure(set, (struct trial){run, context, 2 * KEPT_MEASUREMENTS});
  access_leave(set);
  return error;
}

/* Called as a program calls them. The asm keeps the stop from being a tail call. */
NEVER_INLINE int start_and_stop(struct tare_set *set, int64_t *values) {
  tare_start(set);
  int result = tare_stop(set, values);
  __asm__ volatile("" : "+r"(result));
  return result;
}

static int plain_trial(void *hot) {
  int64_t values[set_of(hot)->value_count];
  return start_and_stop(hot, values);
}

/* Estimates are far coarser than the overhead. And switching counters on could take them from a set
 * that is running. */
static bool is_due(const struct counter_set *set) {
  enum set_state state = state_of(set);
  return (state == SET_PARKED || (state == SET_STOPPED && !thread_would_compete(set))) &&
         interval_is_exact(set, (struct interval){set->base, set->end});
}

void overhead_measure_if_due(struct tare_set *hot) {
  struct counter_set *set = set_of(hot);
  if (state_of(set) == SET_RUNNING || SHARED_LOAD(set->was_tried) || is_net(hot) ||
      !can_be_tried(set) || !access_enter(set))
    return;
  int saved_errno = errno;
  if (is_due(set))
    measure(set, (struct trial){plain_trial, hot, 1 + KEPT_MEASUREMENTS});
  else
    access_leave(set);
  errno = saved_errno;
}

static bool overhead_of_counter(const struct counter_set *set, unsigned counter,
                                int64_t *overhead) {
  if (counter == NO_COUNTER) return false;
  if (is_net(hot_of(set))) return net_price(set, counter, overhead);
  *overhead = SHARED_LOAD(set->counters[counter].overhead);
  return SHARED_LOAD(set->counters[counter].has_overhead);
}

static double overhead_on_type(const struct counter_set *set, const struct value *value,
                               unsigned type) {
  const struct event *event = value->event;
  int64_t operands[event->encoding_count + 1];
  unsigned types = 0;
  for (size_t i = 0; i < event->encoding_count; i++) {
    const struct pmu *pmu = event->encodings[i].pmu;
    operands[i] = 0;
    if (pmu->one_of_core_types) types |= 1U << pmu->core_type;
    if (pmu->one_of_core_types && pmu->core_type != type) continue;
    if (!overhead_of_counter(set, value->counters[i], &operands[i])) return NAN;
  }
  if (types && !(types >> type & 1)) return NAN;
  double weights[MAX_CORE_TYPES] = {0};
  weights[type] = 1;
  struct outcome outcome = program_run(&event->program, operands, weights);
  return outcome.fault ? NAN : outcome.real;
}

double overhead_of(const struct counter_set *set, const struct value *value, int only_type) {
  if (!(SHARED_LOAD(set->was_tried) || is_net(hot_of(set))) || value->event->error ||
      !value->event->program.additive)
    return NAN;
  if (only_type >= 0) return overhead_on_type(set, value, (unsigned)only_type);
  double overhead = NAN;
  for (unsigned type = 0; type < MAX_CORE_TYPES && isnan(overhead); type++)
    overhead = overhead_on_type(set, value, type);
  return overhead;
}
