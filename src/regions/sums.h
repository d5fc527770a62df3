/* Adding a call to a path's totals. A reader discards a copy that was being written. */
#ifndef TARE_REGIONS_SUMS_H
#define TARE_REGIONS_SUMS_H

#include "regions/marker.h"

static inline void series_add(struct series *new, const struct series *old, int64_t value) {
  int64_t total = old->total, minimum = old->minimum, maximum = old->maximum;
  *new = (struct series){total + value, value < minimum ? value : minimum,
                         value > maximum ? value : maximum};
}

/* For a meter that is direct. */
static inline void sum_up_fast_call(const struct marker *marker, struct node *node) {
  struct series *new = node->spare->series;
  const struct series *old = node->whole->series;
  const int64_t *now = marker->now, *start = node->start, *end = now + marker->series_count;
  do series_add(new ++, old++, *now++ - *start++);
  while (now != end);
}

/* A difference below zero counts as zero, and makes its series an estimate. The file marks an
 * estimate by an enabled time above the running time. Both copies get that mark, because fast calls
 * do not copy the times from one to the other. */
static inline int64_t at_least_zero(const struct marker *marker, const struct node *node,
                                    const int64_t *value) {
  if (LIKELY(*value >= 0)) return *value;
  size_t series = (size_t)(value - marker->values);
  struct series_times *times = &rare_sums_of(node->spare, marker->series_count)->times[series];
  if (times->enabled_ns == times->running_ns) {
    times->enabled_ns++;
    rare_sums_of(node->whole, marker->series_count)->times[series].enabled_ns++;
  }
  return 0;
}

/* For any other, once marker->values has the events' values. */
static inline void sum_up_values(const struct marker *marker, struct node *node) {
  struct series *new = node->spare->series;
  const struct series *old = node->whole->series;
  const int64_t *value = marker->values, *end = value + marker->series_count;
  series_add(new, old, marker->now[0] - node->start[0]);
  while (++value != end) series_add(++new, ++old, at_least_zero(marker, node, value));
}

/* The same while some of them wait. It does the same work for those as for the others, so that
 * marks cost the same whichever events have the counters. */
static inline void sum_up_turn(const struct marker *marker, struct node *node) {
  struct rare_sums *rare = rare_sums_of(node->spare, marker->series_count);
  int64_t ticks = marker->now[0] - node->start[0];
  uint64_t ns = meter_ns(marker->set, ticks);
  series_add(node->spare->series, node->whole->series, ticks);
  rare->snapshot_ticks += (uint64_t)ticks;
  for (size_t s = 1; s < marker->series_count; s++) {
    const struct series *old = &node->whole->series[s];
    struct series *new = &node->spare->series[s];
    struct series_times *times = &rare->times[s];
    uint64_t waits = (uint64_t)marker->waiting[s];
    marker->values[s] &= (int64_t)~waits;
    int64_t value = at_least_zero(marker, node, &marker->values[s]);
    int64_t low = value | (int64_t)(waits >> 1);
    *new = (struct series){old->total + value, low < old->minimum ? low : old->minimum,
                           value > old->maximum ? value : old->maximum};
    times->enabled_ns += ns & ~waits;
    times->running_ns += ns & ~waits;
    times->uncounted_ns += ns & waits;
    times->uncounted_calls += waits & 1;
  }
}

/* Makes the spare copy, whose series are written, the whole one. */
static inline void publish_call(struct marker *marker, struct node *node) {
  struct sums *old = node->whole, *new = node->spare;
  struct path_record *record = node->record;
  uint64_t pairs = marker->pairs;
  new->nested_pairs = old->nested_pairs + (pairs - node->pairs_at_begin);
  marker->pairs = pairs + 1;
  node->whole = new;
  node->spare = old;
  uint64_t calls = record->calls + 1;
  order_stores();
  *(volatile uint64_t *)&record->calls = calls;
  order_stores();
}

/* For a call that will never be published. */
static inline void abandon_call(struct path_record *record) {
  record->abandoned++;
  if (record->bytes.call == record->calls) record->bytes.total = record->bytes.before;
}

static inline void set_current(struct marker *marker, struct node *node) {
  marker->current = node;
  marker->record->current = node->offset;
}

/* Chores count against the open call, whose end then has to pass them on. */
static inline void add_chore(struct node *node, enum chore chore, uint64_t count) {
  node->chores[chore] += count;
  node->has_chores = true;
  node->quick_end = NO_QUICK_END;
}

/* For a call that ends by content, and perhaps began so. */
static inline void add_hashing(const struct node *node, size_t length) {
  uint64_t began_by_content = node->address == NO_QUICK_END;
  struct node *parent = node->parent;
  parent->chores[CHORE_HASHED_BEGIN] += began_by_content;
  parent->chores[CHORE_HASHED_BYTE] += length << began_by_content;
  add_chore(parent, CHORE_HASHED_END, 1);
}

static inline int call_opened(struct marker *marker, struct node *node) {
  node->pairs_at_begin = marker->pairs;
  set_current(marker, node);
  return 0;
}

#endif
