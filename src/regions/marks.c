/* The marks, for paths that have been seen before: no lock, allocation or system call.
 *
 * A begin reads the counters last and an end reads them first, so a pair adds the same to its own
 * region however the name was found. */
#define TARE_NO_INLINE
#include <tare/region.h>

#include "counters/fast.h"
#include "counters/gate.h"
#include "regions/names.h"
#include "regions/sums.h"
#include "regions/unusual.h"
#include "support/hints.h"

/* Reads the tick and then each event, if the set has only hardware counters and they are cached. */
BODY bool read_inline(const struct tare_set *set, int64_t *values) {
#ifdef TARE_HAS_USER_READ
  if (!LIKELY(tare_gate_is_open(set) && tick_is_inline(set))) return false;
  values[0] = (int64_t)arch_cycles();
  return tare_slots_read(set, values + 1);
#else
  (void)set, (void)values;
  return false;
#endif
}

BODY bool read_mixed(struct tare_set *set, int64_t *values) {
  return fast_try_read(set, values + 1, (uint64_t *)values);
}

APART int open_otherwise(struct marker *marker, struct node *node) {
  return LIKELY(read_mixed(marker->set, node->start)) ? call_opened(marker, node)
                                                      : open_slowly(marker, node);
}

/* The file is written only after the read, which is what fails in a forked child. */
BODY int open_here(struct marker *marker, struct node *node, const char *address) {
  node->quick_end = node->address = address;
  return LIKELY(read_inline(marker->set, node->start)) ? call_opened(marker, node)
                                                       : open_otherwise(marker, node);
}

int open_call(struct marker *marker, struct node *node, const char *address) {
  return open_here(marker, node, address);
}

APART int begin_by_content(const char *name, struct marker *marker) {
  if (!name || extent_has(marker->constants, name)) return begin_unseen(name, false);
  size_t length;
  uint64_t key = marker->current->salt + name_hash_by(marker->table.multiplier, name, &length);
  const struct table_entry *entry = table_probe(&marker->table, key);
  if (!LIKELY(entry->key == key)) return begin_unseen(name, false);

  return open_here(marker, entry->value, NO_QUICK_END);
}

BODY int begin(const char *name, bool is_handle) {
  struct marker *marker = this_marker;
  uint64_t key = marker->current->salt + (uintptr_t)name;
  const struct table_entry *entry = table_probe(&marker->table, key);
  if (LIKELY(entry->key == key)) return open_here(marker, entry->value, name);
  return is_handle ? begin_unseen(name, true) : begin_by_content(name, marker);
}

int tare_region_begin(const char *name) {
  return begin(name, false);
}

int tare_region_enter(const struct tare_region *region) {
  return begin((const char *)region, true);
}

BODY int close_fast_call(struct marker *marker, struct node *node) {
  sum_up_fast_call(marker, node);
  publish_call(marker, node);
  set_current(marker, node->parent);
  return 0;
}

APART int end_by_content(const char *name, struct marker *marker) {
  struct node *node = marker->current;
  size_t length;
  if (!LIKELY(name && !node->unusual &&
              name_hash_by(marker->table.multiplier, name, &length) == node->hash))
    return end_after_read(name, marker);
  add_hashing(node, length);
  return close_fast_call(marker, node);
}

BODY int end_with_values(const char *name, struct marker *marker) {
  struct node *node = marker->current;
  return LIKELY(name == node->quick_end) ? close_fast_call(marker, node)
                                         : end_by_content(name, marker);
}

APART int end_otherwise(const char *name, struct marker *marker) {
  return LIKELY(read_mixed(marker->set, marker->now)) ? end_with_values(name, marker)
                                                      : end_slowly(name);
}

int tare_region_end(const char *name) {
  struct marker *marker = this_marker;
  return LIKELY(read_inline(marker->set, marker->now)) ? end_with_values(name, marker)
                                                       : end_otherwise(name, marker);
}

int tare_region_leave(const struct tare_region *region) __attribute__((alias("tare_region_end")));
