#include "regions/snapshots.h"

#include <errno.h>
#include <string.h>

#include "counters/access.h"
#include "regions/columns.h"
#include "regions/sums.h"
#include "support/arithmetic.h"

void snapshot_from_values(const struct marker *marker, const int64_t *values, uint64_t *snapshot) {
  const struct set *set = set_of(marker->set);
  cache_times_at(set, (uint64_t)values[0], snapshot);
  for (unsigned v = 0; v < set->value_count; v++)
    snapshot[set->values[v].word] = set->base[set->values[v].word] + (uint64_t)values[1 + v];
}

void snapshot_take(struct marker *marker) {
  if (marker_counts(marker)) {
    struct set *set = set_of(marker->set);
    if (marker->released) marker->released = tare_start(marker->set) < 0;
    bool entered = access_enter(set);
    for (struct node *node = marker->current; !node->slow; node = node->parent) {
      node->slow = true;
      if (node == marker->dropped) continue;
      snapshot_from_values(marker, node->start, node->snapshot);
      node->quick_end = NO_QUICK_END;
    }
    struct interval interval;
    size_t size = set->word_count * sizeof *marker->snapshot;
    if (entered && access_interval(set, &interval) == 0 && interval.to) {
      memcpy(marker->snapshot, interval.to, size);
      access_rebase(set);
    } else {
      memset(marker->snapshot, 0, size); /* which reads as "not counted" */
    }
    if (entered) access_leave(set);
  }
  marker->now[0] = (int64_t)ticks_now();
}

void snapshot_pause(struct marker *marker) {
  snapshot_take(marker);
  marker->paused_errno = errno;
  marker->paused_tick = marker->now[0];
  memcpy(marker->paused_at, marker->snapshot, snapshot_words(marker) * sizeof *marker->snapshot);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &marker->paused_cancel_state);
}

static void skip_pause(const struct marker *marker, uint64_t *snapshot) {
  const struct set *set = set_of(marker->set);
  for (unsigned g = 0; g < set->group_count; g++) {
    const uint64_t *from = marker->paused_at + set->groups[g].word;
    const uint64_t *to = marker->snapshot + set->groups[g].word;
    if (from[WORD_HEALTH] == HEALTH_EVICTED || to[WORD_HEALTH] == HEALTH_EVICTED) continue;
    for (unsigned word = WORD_ENABLED; word < WORD_COUNTS + set->groups[g].size; word++)
      snapshot[set->groups[g].word + word] += to[word] - from[word];
  }
}

void snapshot_resume(struct marker *marker) {
  pthread_setcancelstate(marker->paused_cancel_state, NULL);
  snapshot_take(marker);
  for (struct node *node = marker->current; node != marker->top; node = node->parent) {
    node->start[0] += marker->now[0] - marker->paused_tick;
    if (marker_counts(marker)) skip_pause(marker, node->snapshot);
  }
  errno = marker->paused_errno;
}

void snapshot_sum_up(const struct marker *marker, struct node *node) {
  const struct sums *old = node->whole;
  struct sums *new = node->spare;
  struct rare_sums *rare = rare_sums_of(new, marker->series_count);
  int64_t ticks = marker->now[0] - node->start[0];
  series_add(&new->series[0], &old->series[0], ticks > 0 ? ticks : 0);
  rare->snapshot_ticks += (uint64_t)(ticks > 0 ? ticks : 0);
  for (size_t s = 1; s < marker->series_count; s++) {
    const struct set *set = set_of(marker->set);
    struct tare_detail detail;
    interval_detail(set, &set->values[s - 1], (struct interval){node->snapshot, marker->snapshot},
                    &detail);
    if (detail.status == TARE_NOT_COUNTED) {
      new->series[s] = old->series[s];
      rare->times[s].uncounted_ns += detail.enabled_ns;
      rare->times[s].uncounted_calls++;
    } else {
      bool fractional = set->values[s - 1].event->program.fractional;
      int64_t value = fractional ? nearest_whole(detail.real * PARTS_OF_A_UNIT) : detail.value;
      /* Unequal times are how the file says "estimated", and some estimates have other causes. */
      bool doubtful = value < 0 || (detail.status != TARE_EXACT && detail.coverage == 1);
      series_add(&new->series[s], &old->series[s], value > 0 ? value : 0);
      rare->times[s].enabled_ns += detail.enabled_ns + doubtful;
      rare->times[s].running_ns += detail.running_ns;
    }
  }
}
