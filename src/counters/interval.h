/* From two snapshots to the values between them. */
#ifndef TARE_COUNTERS_INTERVAL_H
#define TARE_COUNTERS_INTERVAL_H

#include "counters/set.h"

struct interval {
  const uint64_t *from, *to;
};

static inline bool interval_has_break(struct interval interval) {
  return interval.from[WORD_BREAKS] != interval.to[WORD_BREAKS];
}

/* Whether the group was on the PMU throughout. Its two times advance alike while it is. */
static inline bool group_is_exact(const struct group *group, struct interval interval) {
  const uint64_t *from = interval.from + group->word, *to = interval.to + group->word;
  return from[WORD_HEALTH] == group->size && to[WORD_HEALTH] == group->size &&
         to[WORD_ENABLED] - to[WORD_RUNNING] == from[WORD_ENABLED] - from[WORD_RUNNING];
}

/* Never negative: a clock that was worked out in user mode may be a little ahead of read(). */
static inline int64_t word_growth(unsigned word, struct interval interval) {
  int64_t growth = (int64_t)(interval.to[word] - interval.from[word]);
  return growth > 0 ? growth : 0;
}

/* How much of an interval something spent on the PMU. */
struct pmu_share {
  uint64_t running_ns, lost_ns;
  bool evicted, never_ran;
  bool is_doubtful; /* it counts on one type of core, and may have missed time there */
};

struct pmu_share interval_input_share(const struct counter_set *set, const struct input *input,
                                      struct interval interval);

static inline int64_t scale_up(int64_t count, uint64_t counted_ns, uint64_t uncounted_ns) {
  if (!uncounted_ns || !counted_ns) return count;
  return count +
         (int64_t)((double)count * (double)(int64_t)uncounted_ns / (double)(int64_t)counted_ns +
                   0.5);
}

/* The causes of a shortage of counters, with their remedies. details.c has another remedy. */
#define SHARED_CAUSE "more events want counters than there are, so they take turns"
#define STARVED_CAUSE "other events had the counters all this time"
#define EVICTED_CAUSE "it is pinned, but is not counting: no counters were free"
extern const char shared_cause[], starved_cause[], evicted_cause[];

/* Fills in all of a detail but its path. Returns the value's bits of enum tare_result. Unless
 * `only_type` is -1, it leaves out what a hybrid CPU's other types of core counted. */
int interval_part(const struct counter_set *set, const struct value *value,
                  struct interval interval, int only_type, struct tare_detail *detail);

static inline int interval_detail(const struct counter_set *set, const struct value *value,
                                  struct interval interval, struct tare_detail *detail) {
  return interval_part(set, value, interval, -1, detail);
}

/* Whether every count is exact, as far as a quick look tells. On a hybrid CPU, that takes one group
 * on each type of core. */
bool interval_is_exact_over_types(const struct counter_set *set, struct interval interval);

static inline bool interval_is_exact(const struct counter_set *set, struct interval interval) {
  if (interval_has_break(interval)) return false;
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++)
    if (!group_is_exact(group, interval)) return interval_is_exact_over_types(set, interval);
  return true;
}

/* These two return enum tare_result. */
int interval_values(const struct counter_set *set, struct interval interval, int64_t *values);
int interval_accumulate(struct counter_set *set, struct interval interval, int64_t *totals);

/* Drops what interval_accumulate() had yet to estimate, or to round. */
void interval_forget_carries(struct counter_set *set);

#endif
