/* The marks, for paths that have been seen before. They take no lock, allocate nothing and make no
 * system call. If you add work here, calibration.c must be able to measure it.
 *
 * A begin reads the counters last, and an end reads them first. So a pair adds the same to its own
 * region, however the name was found. */
#define TARE_NO_INLINE
#include <tare/region.h>

#include "regions/names.h"
#include "regions/slow_marks.h"
#include "regions/sums.h"
#include "support/hints.h"

ALWAYS_INLINE int open_formed(struct marker *marker, struct node *node, enum reach reach) {
  return LIKELY(meter_read(marker->set, reach, node->start)) ? call_opened(marker, node)
                                                             : open_slowly(marker, node);
}

NEVER_INLINE int open_software(struct marker *marker, struct node *node) {
  return open_formed(marker, node, REACH_SOFTWARE);
}

NEVER_INLINE int open_hardware(struct marker *marker, struct node *node) {
  return open_formed(marker, node, REACH_HARDWARE);
}

NEVER_INLINE int open_any(struct marker *marker, struct node *node) {
  return open_formed(marker, node, REACH_ANY);
}

ALWAYS_INLINE int open_otherwise(struct marker *marker, struct node *node) {
  if (!LIKELY(meter_is_open(marker->set))) return open_slowly(marker, node);
  enum reach reach = meter_reach(marker->set);
  if (reach == REACH_SOFTWARE) return open_software(marker, node);
  return reach == REACH_HARDWARE ? open_hardware(marker, node) : open_any(marker, node);
}

/* Every begin ends in this one copy, so that the same instructions follow its read. The file is
 * written only after the read, which is what fails in a forked child. */
__attribute__((noinline)) int open_call(struct marker *marker, struct node *node,
                                        const char *address) {
  node->quick_end = node->address = address;
  return LIKELY(meter_read_inline(marker->set, node->start)) ? call_opened(marker, node)
                                                             : open_otherwise(marker, node);
}

NEVER_INLINE int begin_by_content(const char *name, struct marker *marker) {
  if (!name || extent_has(marker->constants, name)) return begin_unseen(name, false);
  size_t length;
  uint64_t key = marker->current->salt + name_hash_by(marker->table.multiplier, name, &length);
  const struct table_entry *entry = table_probe(&marker->table, key);
  if (!LIKELY(entry->key == key)) return begin_unseen(name, false);

  return open_call(marker, entry->value, NO_QUICK_END);
}

ALWAYS_INLINE int begin(const char *name, bool is_handle) {
  struct marker *marker = this_marker;
  uint64_t key = marker->current->salt + (uintptr_t)name;
  const struct table_entry *entry = table_probe(&marker->table, key);
  if (LIKELY(entry->key == key)) return open_call(marker, entry->value, name);
  return is_handle ? begin_unseen(name, true) : begin_by_content(name, marker);
}

int tare_region_begin(const char *name) {
  return begin(name, false);
}

int tare_region_enter(const struct tare_region *region) {
  return begin((const char *)region, true);
}

ALWAYS_INLINE int close_fast_call(struct marker *marker, struct node *node, bool direct) {
  if (direct)
    sum_up_fast_call(marker, node);
  else
    sum_up_values(marker, node);
  publish_call(marker, node);
  set_current(marker, node->parent);
  return 0;
}

ALWAYS_INLINE int end_by_content(const char *name, struct marker *marker, bool direct) {
  struct node *node = marker->current;
  size_t length;
  if (!LIKELY(name && !node->unusual &&
              name_hash_by(marker->table.multiplier, name, &length) == node->hash))
    return end_after_read(name, marker);
  add_hashing(node, length);
  return close_fast_call(marker, node, direct);
}

NEVER_INLINE int end_direct_by_content(const char *name, struct marker *marker) {
  return end_by_content(name, marker, true);
}

NEVER_INLINE int end_formed_by_content(const char *name, struct marker *marker) {
  return end_by_content(name, marker, false);
}

ALWAYS_INLINE int end_direct(const char *name, struct marker *marker) {
  struct node *node = marker->current;
  return LIKELY(name == node->quick_end) ? close_fast_call(marker, node, true)
                                         : end_direct_by_content(name, marker);
}

ALWAYS_INLINE int end_formed(const char *name, struct marker *marker, enum reach reach) {
  struct tare_set *set = marker->set;
  if (!LIKELY(meter_read(set, reach, marker->now))) return end_slowly(name);
  if (reach == REACH_SOFTWARE) return end_direct(name, marker);
  struct node *node = marker->current;
  if ((reach == REACH_ANY && meter_waits(set)) ||
      !LIKELY(meter_values_quickly(set, node->start, marker->now, marker->values + 1)))
    return end_after_read(name, marker);
  return LIKELY(name == node->quick_end) ? close_fast_call(marker, node, false)
                                         : end_formed_by_content(name, marker);
}

NEVER_INLINE int end_software(const char *name, struct marker *marker) {
  return end_formed(name, marker, REACH_SOFTWARE);
}

NEVER_INLINE int end_hardware(const char *name, struct marker *marker) {
  return end_formed(name, marker, REACH_HARDWARE);
}

NEVER_INLINE int end_any(const char *name, struct marker *marker) {
  return end_formed(name, marker, REACH_ANY);
}

ALWAYS_INLINE int end_otherwise(const char *name, struct marker *marker) {
  if (!LIKELY(meter_is_open(marker->set))) return end_slowly(name);
  enum reach reach = meter_reach(marker->set);
  if (reach == REACH_SOFTWARE) return end_software(name, marker);
  return reach == REACH_HARDWARE ? end_hardware(name, marker) : end_any(name, marker);
}

int tare_region_end(const char *name) {
  struct marker *marker = this_marker;
  return LIKELY(meter_read_inline(marker->set, marker->now)) ? end_direct(name, marker)
                                                             : end_otherwise(name, marker);
}

/* A handle is the address of its name, so one function serves both. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wattribute-alias"
#endif
int tare_region_leave(const struct tare_region *region) __attribute__((alias("tare_region_end")));
