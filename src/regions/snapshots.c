#include "regions/snapshots.h"

#include <errno.h>
#include <string.h>

#include "regions/sums.h"

/* Marks cost such a column something on its own type of core and nothing on another. The file has
 * one cost for all calls, so it says that this is unknown. */
static void forget_costs_of_one_type(struct marker *marker) {
  for (uint32_t c = 1; c < marker->record->column_count; c++) {
    struct column_record *column = &marker->record->columns[c];
    if (column->series != NO_SERIES && meter_is_of_some_types(marker->set, column->series - 1U))
      column->costs.own = __builtin_nan("");
  }
  marker->has_columns_of_one_type = false;
}

static void take_once(struct marker *marker) {
  if (marker_has_meter(marker)) {
    if (marker->released) marker->released = tare_start(marker->set) < 0;
    for (struct node *node = marker->current; !node->slow; node = node->parent) {
      node->slow = true;
      if (node == marker->dropped) continue;
      meter_snapshot_of(marker->set, node->start, node->snapshot);
      node->quick_end = NO_QUICK_END;
    }
    marker->locks =
        meter_snapshot(marker->set, marker->snapshot, marker->waiting + 1, &marker->unused_lock);
    if (marker->has_columns_of_one_type &&
        meter_kind(marker->set).core_type != marker->kind.core_type)
      forget_costs_of_one_type(marker);
  }
  marker->now[0] = (int64_t)ticks_now();
}

static void skip_since(struct marker *marker, const uint64_t *from) {
  for (struct node *node = marker->current; node != marker->base; node = node->parent)
    if (node != marker->dropped) meter_skip(marker->set, from, marker->snapshot, node->snapshot);
}

static bool has_looked_for_break(const struct marker *marker) {
  return marker_has_meter(marker) && meter_has_looked_for_break(marker->set);
}

NEVER_INLINE void leave_out_look(struct marker *marker) {
  uint64_t first[marker->snapshot_words];
  memcpy(first, marker->snapshot, sizeof first);
  take_once(marker);
  skip_since(marker, first);
}

void snapshot_take(struct marker *marker) {
  int saved_errno = errno; /* a read fails if the program has closed the counters */
  take_once(marker);
  if (has_looked_for_break(marker)) leave_out_look(marker);
  errno = saved_errno;
}

void snapshot_pause(struct marker *marker) {
  snapshot_take(marker);
  marker->paused_errno = errno;
  marker->paused_tick = marker->now[0];
  memcpy(marker->paused_at, marker->snapshot, marker->snapshot_words * sizeof *marker->snapshot);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &marker->paused_cancel_state);
}

void snapshot_resume(struct marker *marker) {
  pthread_setcancelstate(marker->paused_cancel_state, NULL);
  take_once(marker);
  if (has_looked_for_break(marker)) take_once(marker);
  for (struct node *node = marker->current; node != marker->base; node = node->parent)
    node->start[0] += marker->now[0] - marker->paused_tick;
  if (marker_has_meter(marker)) skip_since(marker, marker->paused_at);
  errno = marker->paused_errno;
}

struct tare_detail snapshot_detail(const struct marker *marker, const struct node *node,
                                   size_t series) {
  return meter_detail(marker->set, (unsigned)series - 1, node->snapshot, marker->snapshot);
}

void snapshot_sum_up(const struct marker *marker, struct node *node) {
  const struct sums *old = node->whole;
  struct sums *new = node->spare;
  struct rare_sums *rare = rare_sums_of(new, marker->series_count);
  int64_t ticks = marker->now[0] - node->start[0];
  series_add(&new->series[0], &old->series[0], ticks > 0 ? ticks : 0);
  rare->snapshot_ticks += (uint64_t)(ticks > 0 ? ticks : 0);
  for (size_t s = 1; s < marker->series_count; s++) {
    struct tare_detail detail = snapshot_detail(marker, node, s);
    if (detail.status == TARE_NOT_COUNTED) {
      new->series[s] = old->series[s];
      rare->times[s].uncounted_ns += detail.enabled_ns;
      rare->times[s].uncounted_calls++;
    } else {
      int64_t value = detail.value;
      /* Unequal times are how the file says "estimated", and some estimates have other causes. */
      bool doubtful = value < 0 || (detail.status != TARE_EXACT && detail.coverage == 1);
      series_add(&new->series[s], &old->series[s], value > 0 ? value : 0);
      rare->times[s].enabled_ns += detail.enabled_ns + doubtful;
      rare->times[s].running_ns += detail.running_ns;
    }
  }
}
