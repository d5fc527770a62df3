#include "regions/slow_marks.h"

#include <errno.h>
#include <string.h>
#include <tare/region.h>

#include "regions/marker_setup.h"
#include "regions/names.h"
#include "regions/snapshots.h"
#include "regions/sums.h"
#include "regions/tree.h"
#include "support/error.h"

/* After an end that looks mistyped, a changed salt sends the next begin here. */
static void set_doubt(struct node *node, enum doubt doubt) {
  if ((node->doubt == DOUBT_MISTYPED_END) != (doubt == DOUBT_MISTYPED_END))
    node->salt = ~node->salt;
  node->doubt = (uint8_t)doubt;
  node->quick_end = NO_QUICK_END;
}

static void pop(struct marker *marker) {
  struct node *node = marker->current;
  if (node->has_chores) {
    for (int chore = 0; chore < CHORES; chore++) node->parent->chores[chore] += node->chores[chore];
    add_chore(node->parent, CHORE_PASSING_END, 1);
    memset(node->chores, 0, sizeof node->chores);
  }
  set_doubt(node, DOUBT_NONE);
  node->slow = node->has_chores = node->inherited = false;
  set_current(marker, node->parent);
}

static void abandon(struct marker *marker) {
  if (!marker->current->inherited) abandon_call(marker->current->record);
  pop(marker);
}

static int drop(struct marker *marker, enum drop cause) {
  if (marker->dropped_depth++ == 0) {
    marker->drop_cause = cause;
    marker->dropped->parent = marker->current;
    marker->dropped->slow = false;
    marker->dropped->has_chores = true; /* so that every end comes here */
    marker->current = marker->dropped;
  }
  marker->record->dropped[marker->drop_cause]++;
  if (marker->drop_cause == DROP_TOO_LONG)
    return fail(-EINVAL,
                "a region was dropped: its name, or that of one around it, is null or "
                "longer than %d bytes.",
                TARE_MAX_REGION_NAME);
  if (marker->drop_cause == DROP_TOO_DEEP)
    return fail(-E2BIG,
                "a region was dropped: %d are open already. Look for a begin without an "
                "end.",
                TARE_MAX_REGION_DEPTH);
  return fail(-ENOSPC,
              "a region was dropped: the process has %d call paths, or no memory. Use "
              "fewer different names.",
              TARE_MAX_REGION_PATHS);
}

static struct node *add_path(struct marker *marker, struct node *known, const char *name,
                             bool by_address) {
  snapshot_pause(marker);
  struct node *node = known ? known : tree_add(marker, name);
  if (node && by_address)
    table_insert(&marker->table, marker->current->salt + (uintptr_t)name, node);
  snapshot_resume(marker);
  add_chore(marker->current, CHORE_FIRST_CALL, 1);
  return node;
}

int begin_unseen(const char *name, bool is_handle) {
  struct marker *marker = marker_get();
  if (!marker) return -ENOMEM;
  if (marker->dropped_depth) return drop(marker, marker->drop_cause);
  size_t length = 0;
  uint64_t hash = name ? name_hash(name, &length) : 0;
  if (!name || length > TARE_MAX_REGION_NAME) return drop(marker, DROP_TOO_LONG);

  /* In a loop, a call whose end was mistyped would otherwise swallow all that follow it. */
  struct node *parent = marker->current;
  if (parent->doubt == DOUBT_MISTYPED_END || (parent->doubt && parent->hash == hash)) {
    abandon(marker);
    parent = marker->current;
  }
  bool by_address = is_handle || extent_has(marker->constants, name);
  struct node *node = table_find(&marker->table, parent->salt + hash);
  if (!node && parent->depth == TARE_MAX_REGION_DEPTH) return drop(marker, DROP_TOO_DEEP);
  if (!node && !tree_has_room(marker, hash)) return drop(marker, DROP_TOO_MANY);
  if (!node || (by_address && !table_find(&marker->table, parent->salt + (uintptr_t)name)))
    node = add_path(marker, node, name, by_address);
  if (!node) return drop(marker, DROP_TOO_MANY);

  return open_call(marker, node, by_address ? name : NO_QUICK_END);
}

/* Whether the snapshot just taken was an exception. If all marks take one, a pair's cost has it. */
static bool was_refresh(const struct marker *marker) {
  return marker->kind.takes_readings;
}

int open_slowly(struct marker *marker, struct node *node) {
  if (marker_is_outdated(marker))
    return begin_unseen((const char *)tare_region_handle(node->name), true);
  /* The first try can fail after a context switch, or if it has just switched a fault ring on. */
  bool has_reading = false;
  for (int tries = 0; !has_reading && tries < 2; tries++) {
    snapshot_take(marker);
    if (was_refresh(marker)) add_chore(node->parent, CHORE_REFRESH_AT_BEGIN, 1);
    if (!meter_is_open(marker->set)) break;
    has_reading = meter_read_after_snapshot(marker->set, marker->locks, node->start);
  }
  if (!has_reading) {
    memcpy(node->snapshot, marker->snapshot, marker->snapshot_words * sizeof *node->snapshot);
    node->start[0] = marker->now[0];
    node->slow = true;
    node->quick_end = NO_QUICK_END;
  }
  return call_opened(marker, node);
}

/* For a call with a reading at each end. */
static void sum_up_readings(struct marker *marker, struct node *node) {
  if (meter_is_direct(marker->set)) {
    sum_up_fast_call(marker, node);
  } else if (!meter_values(marker->set, node->start, marker->now, marker->values + 1)) {
    meter_snapshot_of(marker->set, node->start, node->snapshot);
    meter_snapshot_of(marker->set, marker->now, marker->snapshot);
    snapshot_sum_up(marker, node);
  } else if (meter_waits(marker->set)) {
    sum_up_turn(marker, node);
  } else {
    sum_up_values(marker, node);
  }
}

static void close_call(struct marker *marker, bool was_fast_read) {
  struct node *node = marker->current;
  if (node->slow && was_fast_read) {
    meter_snapshot_of(marker->set, marker->now, marker->snapshot);
    add_chore(node->parent, CHORE_SLOWED_END, 1);
  } else if (!was_fast_read && was_refresh(marker)) {
    add_chore(node, CHORE_REFRESH_AT_END, 1);
    add_chore(node->parent, CHORE_REFRESH_AFTER_END, 1);
  }
  if (!node->inherited) {
    struct rare_sums *rare = rare_sums_of(node->spare, marker->series_count);
    if (node->slow || !was_fast_read)
      snapshot_sum_up(marker, node);
    else
      sum_up_readings(marker, node);
    for (int chore = 0; chore < CHORES; chore++) rare->chores[chore] += node->chores[chore];
    publish_call(marker, node);
    /* The two copies stay alike in this part, so that fast calls need not carry it over. */
    memcpy(rare_sums_of(node->spare, marker->series_count), rare,
           rare_sums_size(marker->series_count));
  }
  pop(marker);
}

static int end_unmatched(struct marker *marker, const char *name, uint64_t hash) {
  struct node *node = marker->current;
  set_doubt(node, DOUBT_NONE);
  tree_add_mistake(marker, name, hash);
  if (node == marker->base)
    return fail(-EINVAL, "region \"%.200s\" ends, but no region is open.", name);
  set_doubt(node, names_are_alike(name, node->name) ? DOUBT_MISTYPED_END : DOUBT_STRAY_END);
  return fail(-EINVAL, "region \"%.200s\" ends, but is not open; \"%.200s\" is.", name, node->name);
}

static int end(const char *name, struct marker *marker, bool was_fast_read) {
  if (marker->dropped_depth) {
    if (--marker->dropped_depth == 0) marker->current = marker->dropped->parent;
    return 0;
  }
  struct node *innermost = marker->current, *node = innermost;
  /* A call with chores is always hashed, so that its end has one cost however it began. */
  if (node == marker->base || node->has_chores || name != node->address) {
    size_t length;
    if (!name) name = "(null)";
    uint64_t hash = name_hash(name, &length);
    while (node != marker->base && node->hash != hash) node = node->parent;
    if (node == marker->base) return end_unmatched(marker, name, hash);
    add_hashing(node, length);
  }
  while (marker->current != node) abandon(marker);
  close_call(marker, was_fast_read);
  if (node == innermost) return 0;
  return fail(-EINVAL, "region \"%.200s\" ends while \"%.200s\" inside it is still open.", name,
              innermost->name);
}

int end_after_read(const char *name, struct marker *marker) {
  return end(name, marker, true);
}

int end_slowly(const char *name) {
  struct marker *marker = marker_get();
  if (!marker) return -ENOMEM;
  snapshot_take(marker);
  return end(name, marker, false);
}
