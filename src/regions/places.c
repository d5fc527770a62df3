/* Lets one thread's regions stand under another's path. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <tare/region.h>

#include "regions/marker_setup.h"
#include "regions/snapshots.h"
#include "regions/sums.h"
#include "regions/tree.h"
#include "support/error.h"

enum { BUCKETS = 512 };

/* Never changed or freed, so it outlasts its thread. Threads with the same path share one. */
struct tare_region_place {
  const struct tare_region_place *parent, *next_in_bucket;
  unsigned depth;
  char name[];
};

static const struct tare_region_place *intern(const struct node *node) {
  static const struct tare_region_place *buckets[BUCKETS];
  const struct tare_region_place *parent = node->parent->place;
  const struct tare_region_place **bucket =
      &buckets[table_scramble((uintptr_t)parent + node->hash) % BUCKETS];
  size_t size = strlen(node->name) + 1;
  struct tare_region_place *fresh = malloc(sizeof *fresh + size);
  if (!fresh) return NULL;
  fresh->parent = parent;
  fresh->depth = node->depth;
  memcpy(fresh->name, node->name, size);
  const struct tare_region_place *first = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
  do {
    for (const struct tare_region_place *known = first; known; known = known->next_in_bucket) {
      if (known->parent != parent || strcmp(known->name, node->name) != 0) continue;
      free(fresh);
      return known;
    }
    fresh->next_in_bucket = first;
  } while (!__atomic_compare_exchange_n(bucket, &first, fresh, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE));
  return fresh;
}

NEVER_INLINE const struct tare_region_place *first_here(void) {
  struct marker *marker = marker_get();
  if (!marker) return NULL;
  struct node *node =
      marker->current == marker->dropped ? marker->dropped->parent : marker->current;
  if (node == marker->top || node->place) return node->place;
  snapshot_pause(marker);
  while (!node->place) {
    struct node *outermost = node;
    while (outermost->parent != marker->top && !outermost->parent->place)
      outermost = outermost->parent;
    if (!(outermost->place = intern(outermost))) break;
  }
  snapshot_resume(marker);
  add_chore(node, CHORE_FIRST_CALL, 1); /* which is the price of a pause */
  return node->place;
}

const struct tare_region_place *tare_region_here(void) {
  const struct marker *marker = this_marker;
  const struct node *node = marker->current;
  return LIKELY(node->place || node == marker->base) ? node->place : first_here();
}

/* A place's address is no name's, so it can be a key beside theirs. */
static uint64_t key_of(const struct marker *marker, const struct tare_region_place *place) {
  return marker->top->salt + (uintptr_t)place;
}

/* Gives the thread the place's chain of paths, and returns the last. NULL if there is no room. */
NEVER_INLINE struct node *add_chain(struct marker *marker, const struct tare_region_place *place) {
  snapshot_pause(marker);
  struct node *node = marker->top;
  while (node && node->depth < place->depth) {
    const struct tare_region_place *next = place;
    while (next->parent != node->place) next = next->parent;
    marker->current = node;
    node = tree_borrow(marker, next->name);
    if (node) node->place = next;
  }
  if (node) {
    SHARED_STORE(node->record->flags, node->record->flags | PATH_WAS_BASE);
    table_insert(&marker->table, key_of(marker, place), node);
  }
  marker->current = marker->base;
  snapshot_resume(marker);
  return node;
}

static inline void set_base(struct marker *marker, struct node *node) {
  struct node *old = marker->base;
  if (old->has_chores) memset(old->chores, 0, sizeof old->chores);
  old->unusual = 0;
  node->slow = true;
  node->quick_end = NO_QUICK_END;
  marker->base = marker->current = node;
  /* Before the base changes, or a reader would find the old one open. */
  SHARED_STORE(marker->record->current, 0);
  order_stores();
  SHARED_STORE(marker->record->base, node->offset);
}

int tare_region_borrow(const struct tare_region_place *place) {
  struct marker *marker = this_marker;
  const struct node *current = marker->current;
  if (current != marker->base) {
    if (place && current->place == place) return 0;
    return fail(-EBUSY, "a region is open. End it before borrowing another path.");
  }
  if (current->place == place) return 0;
  marker = marker_refreshed(marker);
  if (!marker) return -ENOMEM;
  if (!place) {
    set_base(marker, marker->top);
    return 0;
  }
  struct node *node = table_find(&marker->table, key_of(marker, place));
  if (!LIKELY(node)) node = add_chain(marker, place);
  set_base(marker, node ? node : marker->top);
  if (LIKELY(node)) return 0;
  return fail(-ENOSPC,
              "a path cannot be borrowed: the process has %d call paths, or no memory. Use fewer "
              "different names.",
              TARE_MAX_REGION_PATHS);
}
