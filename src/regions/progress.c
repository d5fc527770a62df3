/* Calls between the marks: looking at an open call, adding to it, and letting go of the counters.
 */
#include <errno.h>
#include <tare/region.h>

#include "regions/marker_setup.h"
#include "regions/names.h"
#include "regions/snapshots.h"
#include "support/arithmetic.h"
#include "support/error.h"
#include "support/sized.h"

static const struct node *find_open(const struct marker *marker, const char *name) {
  if (!name) return marker->top;
  size_t length;
  uint64_t hash = name_hash(name, &length);
  for (const struct node *node = marker->current; node != marker->base; node = node->parent)
    if (node != marker->dropped && node->hash == hash) return node;
  return NULL;
}

static int64_t count_so_far(const struct marker *marker, const struct node *node, int series) {
  if (series == NO_SERIES) return TARE_MISSING;
  if (series == 0) {
    int64_t ticks = marker->now[0] - node->start[0];
    return ticks > 0 ? nearest_whole((double)ticks * (double)ticks_rate().scaled_ns * 0x1p-24) : 0;
  }
  return snapshot_detail(marker, node, (size_t)series).value;
}

int tare_region_peek(const char *name, int64_t *values, size_t capacity,
                     struct tare_region_call *call) {
  if (capacity && !values) return fail(-EINVAL, "the array for a region's values is null.");
  int error = call ? sized_check(call->size, "tare_region_call") : 0;
  if (error) return error;
  struct marker *marker = marker_get();
  if (!marker) return -ENOMEM;
  const struct node *node = find_open(marker, name);
  if (!node) return fail(-EINVAL, "region \"%.200s\" is not open in this thread.", name);
  if (capacity) snapshot_take(marker);
  const struct thread_record *record = marker->description;
  for (size_t c = 0; c < capacity && c < record->column_count; c++)
    values[c] = count_so_far(marker, node, record->columns[c].series);
  if (call) {
    struct tare_region_call ours = {call->size, node->offset, name ? node->record->calls : 0};
    sized_copy_out(call, call->size, &ours, sizeof ours);
  }
  return (int)record->column_count;
}

int tare_region_add_bytes(uint64_t bytes) {
  struct marker *marker = this_marker;
  if (marker->current == marker->base)
    return fail(-EINVAL, "bytes cannot be added, as no region is open in this thread.");
  marker = marker_refreshed(marker);
  if (!marker) return -ENOMEM;
  struct path_record *record = marker->current->record;
  if (!record || marker->current->inherited) return 0; /* such a call counts in nothing */
  uint64_t total = record->bytes.total;
  if (record->bytes.call != record->calls) {
    SHARED_STORE(record->bytes.before, total);
    order_stores();
    SHARED_STORE(record->bytes.call, record->calls);
    order_stores();
  }
  SHARED_STORE(record->bytes.total, total + bytes);
  return 0;
}

int tare_region_release(void) {
  struct marker *marker = this_marker;
  if (!marker->process || marker_came_through_fork(marker) || marker->released) return 0;
  if (marker->current != marker->base)
    return fail(-EBUSY, "a region is open. End it before releasing the counters.");
  marker->released = marker_has_meter(marker) && tare_stop(marker->set, NULL) >= 0;
  return 0;
}
