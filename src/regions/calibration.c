#include "regions/calibration.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <tare/region.h>

#include "regions/known_costs.h"
#include "regions/tree.h"
#include "support/arithmetic.h"

enum { FAST_ROUNDS = 25, SLOW_ROUNDS = 7, PAIRS = 4, LONG_NAME = 33 };

/* What the measured region contains. Each differs from earlier ones by one unknown cost. */
enum experiment {
  EMPTY,
  PLAIN_PAIRS,
  HASHED_ENDS,
  HASHED_PAIRS,
  LONG_HASHED_PAIRS,
  PARENTS_OF_HASHED_PAIRS,
  FIRST_CALL,
  PARENT_OF_FIRST_CALL,
  STALE_END,
  PARENT_OF_STALE_BEGIN,
  PARENT_OF_TWO_STALE_BEGINS, /* the first makes the parent slow, as a real one soon is */
  PARENT_OF_STALE_BEGIN_AND_END,
  EXPERIMENTS
};

struct experiment_names {
  char copy[2], longer[LONG_NAME + 1]; /* not handles, so known by their content */
  char fresh[FAST_ROUNDS + 1][2][2];
};

static const char measured[] = "m", parent[] = "p", child[] = "c";

/* Called as a program calls them, since the call's own instructions count too. */
#define ENTER(name) tare_region_enter((const void *)(name))
#define BEGIN(name) tare_region_begin(name)
#define END(name) tare_region_end(name)
#define FOUR(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
#define STALE_PAIR meter_pretend_switch(locks), ENTER(child), END(child)
/* The asm keeps the last end from being a tail call, as a program's seldom is. */
#define EXPERIMENT(name, ...)     \
  case name:                      \
    ENTER(measured);              \
    __VA_ARGS__;                  \
    END(measured);                \
    __asm__ volatile("# " #name); \
    return

static __attribute__((noinline)) void run_experiment(struct meter_locks locks,
                                                     enum experiment experiment,
                                                     const struct experiment_names *names,
                                                     const char *fresh) {
  const char *copy = names->copy, *longer = names->longer;
  switch (experiment) {
    EXPERIMENT(EMPTY, (void)0);
    EXPERIMENT(PLAIN_PAIRS, FOUR(ENTER(child), END(child)));
    EXPERIMENT(HASHED_ENDS, FOUR(ENTER(child), END(copy)));
    EXPERIMENT(HASHED_PAIRS, FOUR(BEGIN(copy), END(copy)));
    EXPERIMENT(LONG_HASHED_PAIRS, FOUR(BEGIN(longer), END(longer)));
    EXPERIMENT(PARENTS_OF_HASHED_PAIRS, FOUR(ENTER(parent), BEGIN(copy), END(copy), END(parent)));
    EXPERIMENT(FIRST_CALL, ENTER(fresh), END(fresh));
    EXPERIMENT(PARENT_OF_FIRST_CALL, ENTER(parent), ENTER(fresh), END(fresh), END(parent));
    EXPERIMENT(STALE_END, meter_pretend_switch(locks));
    EXPERIMENT(PARENT_OF_STALE_BEGIN, STALE_PAIR);
    EXPERIMENT(PARENT_OF_TWO_STALE_BEGINS, STALE_PAIR, STALE_PAIR);
    EXPERIMENT(PARENT_OF_STALE_BEGIN_AND_END, STALE_PAIR, ENTER(child), meter_pretend_switch(locks),
               END(child));
    case EXPERIMENTS:
      return;
  }
}

static int compare(const void *a, const void *b) {
  double x = *(const double *)a, y = *(const double *)b;
  return (x > y) - (x < y);
}

struct estimate {
  double mean, spread;
};

/* Of the middle half: interrupts are left out, and a coarse clock's steps average out. */
static struct estimate estimate(double *samples, int rounds) {
  int count = 0;
  for (int i = 0; i < rounds; i++)
    if (!isnan(samples[i])) samples[count++] = samples[i];
  if (!count) return (struct estimate){NAN, NAN};
  qsort(samples, (size_t)count, sizeof *samples, compare);
  int first = count / 4, last = count - 1 - first;
  double sum = 0;
  for (int i = first; i <= last; i++) sum += samples[i];
  return (struct estimate){sum / (last - first + 1), samples[last] - samples[first]};
}

static struct costs solve(double (*samples)[FAST_ROUNDS], int rounds) {
  double cost[EXPERIMENTS], spread[EXPERIMENTS];
  for (int experiment = 0; experiment < EXPERIMENTS; experiment++) {
    struct estimate of_experiment = estimate(samples[experiment], rounds);
    cost[experiment] = of_experiment.mean;
    spread[experiment] = of_experiment.spread;
  }
  double pair = (cost[PLAIN_PAIRS] - cost[EMPTY]) / PAIRS;
  double end = (cost[HASHED_ENDS] - cost[PLAIN_PAIRS]) / PAIRS;
  double begin = (cost[HASHED_PAIRS] - cost[HASHED_ENDS]) / PAIRS;
  double byte = (cost[LONG_HASHED_PAIRS] - cost[HASHED_PAIRS]) / (PAIRS * 2 * (LONG_NAME - 1));
  double passing = (cost[PARENTS_OF_HASHED_PAIRS] - cost[HASHED_PAIRS]) / PAIRS - pair - end;
  struct costs costs = {.own = cost[EMPTY],
                        .own_noise = spread[EMPTY],
                        .pair = pair,
                        .pair_noise = spread[PLAIN_PAIRS] / PAIRS};
  costs.chores[CHORE_HASHED_BEGIN] = begin - byte;
  costs.chores[CHORE_HASHED_END] = end - byte;
  costs.chores[CHORE_HASHED_BYTE] = byte;
  costs.chores[CHORE_PASSING_END] = passing;
  costs.chores[CHORE_FIRST_CALL] = cost[FIRST_CALL] - cost[EMPTY] - pair;
  costs.chores[CHORE_SLOWED_END] =
      cost[PARENT_OF_FIRST_CALL] - cost[FIRST_CALL] - pair - end - passing;
  double slowed = cost[PARENT_OF_STALE_BEGIN], at_end = cost[STALE_END] - cost[EMPTY];
  costs.chores[CHORE_REFRESH_AT_BEGIN] = cost[PARENT_OF_TWO_STALE_BEGINS] - slowed - pair;
  costs.chores[CHORE_REFRESH_AT_END] = at_end;
  costs.chores[CHORE_REFRESH_AFTER_END] =
      cost[PARENT_OF_STALE_BEGIN_AND_END] - slowed - pair - at_end - passing;
  return costs;
}

typedef double series_samples[EXPERIMENTS][FAST_ROUNDS];

/* The spare copy of the sums is the one from before the last call. */
static void take_sample(const struct marker *marker, enum experiment experiment, int round,
                        series_samples *samples) {
  const struct node *node = table_find(&marker->table, marker->top->salt + (uintptr_t)measured);
  for (size_t s = 0; s < marker->series_count; s++) {
    samples[s][experiment][round] = NAN;
    if (!node) continue;
    /* Clearing this in both copies leaves it to say whether the next call was counted. */
    struct series_times *times = &rare_sums_of(node->whole, marker->series_count)->times[s];
    if (!times->uncounted_calls)
      samples[s][experiment][round] =
          (double)(node->whole->series[s].total - node->spare->series[s].total);
    times->uncounted_calls = 0;
    rare_sums_of(node->spare, marker->series_count)->times[s].uncounted_calls = 0;
  }
}

static struct meter_locks locks_of(struct marker *marker) {
  uint32_t *unused = &marker->unused_lock;
  return marker_has_meter(marker) ? meter_locks(marker->set, unused)
                                  : (struct meter_locks){unused, unused};
}

static void run_rounds(struct marker *marker, int rounds, series_samples *samples) {
  struct experiment_names names = {.copy = "c"};
  memset(names.longer, 'l', LONG_NAME);
  /* An extra round comes first and is overwritten. It makes the paths and warms the caches. */
  for (int round = 0; round <= rounds; round++) {
    for (enum experiment experiment = 0; experiment < EXPERIMENTS; experiment++) {
      char *fresh = names.fresh[round][experiment == FIRST_CALL];
      fresh[0] = (char)('A' + round);
      run_experiment(locks_of(marker), experiment, &names, fresh);
      take_sample(marker, experiment, round ? round - 1 : 0, samples);
    }
  }
}

static void scale_costs(struct costs *costs, double own, double pair) {
  costs->own *= own;
  costs->pair *= pair;
}

/* Fills in the costs of the columns that count now, and have none yet. Returns those of time. With
 * `by_time`, what a pair costs the columns is left as a multiple of what it costs in time. */
static struct costs measure_turn(struct marker *marker, series_samples *samples, bool by_time) {
  int rounds = marker->kind.takes_readings ? FAST_ROUNDS : SLOW_ROUNDS;
  marker->calibrating = true;
  run_rounds(marker, rounds, samples);
  marker->calibrating = false;
  marker->dropped_depth = 0;
  memset(marker->record->dropped, 0, sizeof marker->record->dropped);
  tree_prune(marker);
  struct costs time = solve(samples[0], rounds);
  for (uint32_t c = 0; c < marker->record->column_count; c++) {
    struct column_record *column = &marker->record->columns[c];
    if (column->series == NO_SERIES || !isnan(column->costs.pair)) continue;
    column->costs = column->series == 0 ? time : solve(samples[column->series], rounds);
    if (by_time) scale_costs(&column->costs, 1 / larger(time.own, 1), 1 / larger(time.pair, 1));
  }
  return time;
}

/* An event that takes turns shows what marks cost only while it has a counter. Marks take longer in
 * some turns than in others, and counts are scaled by time, so their costs are scaled likewise. */
static void measure(struct marker *marker, series_samples *samples) {
  int turns = marker_has_meter(marker) ? (int)meter_turns(marker->set) : 1;
  double own = 0, pair = 0;
  for (int turn = 0; turn < turns; turn++) {
    if (turns > 1) meter_hold_turn(marker->set, turn);
    struct costs time = measure_turn(marker, samples, turns > 1);
    own += larger(time.own, 1) / turns;
    pair += larger(time.pair, 1) / turns;
  }
  for (uint32_t c = 0; c < marker->record->column_count && turns > 1; c++)
    scale_costs(&marker->record->columns[c].costs, own, pair);
  if (turns > 1) meter_hold_turn(marker->set, METER_EVERY_TURN);
  if (marker_has_meter(marker)) meter_forget_readings(marker->set);
}

void calibrate(struct marker *marker) {
  if (marker_has_meter(marker)) marker->kind = meter_kind(marker->set);
  if (known_costs_take(marker)) return;
  for (uint32_t c = 0; c < marker->record->column_count; c++)
    marker->record->columns[c].costs = (struct costs){.own = NAN, .pair = NAN};
  series_samples *samples = calloc(marker->series_count, sizeof *samples);
  if (samples) measure(marker, samples);
  free(samples);
  known_costs_add(marker);
}
