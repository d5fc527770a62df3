/* Adding a call to a path's totals. A reader discards a copy that was being written. */
#ifndef TARE_REGIONS_SUMS_H
#define TARE_REGIONS_SUMS_H

#include "regions/marker.h"

static inline void series_add(struct series *new, const struct series *old, int64_t value) {
  int64_t total = old->total, minimum = old->minimum, maximum = old->maximum;
  *new = (struct series){total + value, value < minimum ? value : minimum,
                         value > maximum ? value : maximum};
}

static inline void sum_up_fast_call(const struct marker *marker, struct node *node) {
  struct series *new = node->spare->series;
  const struct series *old = node->whole->series;
  const int64_t *now = marker->now, *start = node->start, *end = now + marker->series_count;
  do series_add(new ++, old++, *now++ - *start++);
  while (now != end);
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
