/* From two snapshots to the values between them. */
#ifndef TARE_COUNTERS_INTERVAL_H
#define TARE_COUNTERS_INTERVAL_H

#include "counters/set.h"

struct interval {
  const uint64_t *from, *to;
};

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

/* Fills in all of a detail but its path. Returns the value's bits of enum tare_result. Unless
 * `only_type` is -1, it leaves out what a hybrid CPU's other types of core counted. */
int interval_part(const struct set *set, const struct value *value, struct interval interval,
                  int only_type, struct tare_detail *detail);

static inline int interval_detail(const struct set *set, const struct value *value,
                                  struct interval interval, struct tare_detail *detail) {
  return interval_part(set, value, interval, -1, detail);
}

int interval_scaled_values(const struct set *set, struct interval interval, int64_t *values);

/* These return enum tare_result. */
static inline int interval_values(const struct set *set, struct interval interval,
                                  int64_t *values) {
  bool exact = set->plain;
  for (unsigned g = 0; g < set->group_count; g++)
    exact &= group_is_exact(&set->groups[g], interval);
  if (__builtin_expect(!exact, 0)) return interval_scaled_values(set, interval, values);
  for (unsigned v = 0; v < set->value_count; v++)
    values[v] = word_growth(set->values[v].word, interval);
  return 0;
}

int interval_accumulate(struct set *set, struct interval interval, int64_t *totals);

#endif
