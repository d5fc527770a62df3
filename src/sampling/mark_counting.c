#include "sampling/mark_counting.h"

#include <string.h>

#include "kernel/seccomp.h"
#include "support/arithmetic.h"

enum { MOST_CAUSES = 4 };

/* A thread checks for a seccomp filter before it counts, but a filter may kill it for that very
 * check. So the recorder checks first. */
static bool may_ask(const struct watched_area *area, long own_filters, struct sink *sink) {
  if (!area->origin.maker || seccomp_count_filters(area->origin.maker) <= own_filters) return true;
  sink_note(sink, LACKS_COUNTS FILTERED_CAUSE ".");
  return false;
}

void counting_ask(const struct request_events *events, struct watched_area *area,
                  uint32_t recording, struct sink *sink) {
  struct mark_counting *counting = &area->area.header->counting;
  if (!events->count) return;
  if (!area->counting) {
    long filters = seccomp_count_filters(0);
    if (!may_ask(area, filters, sink)) return;
    __atomic_store_n(&counting->last_recording, 0, __ATOMIC_SEQ_CST);
    memcpy(counting->list, events->list, sizeof counting->list);
    __atomic_store_n(&counting->harmless_filters, filters > 0 ? (uint32_t)filters : 0,
                     __ATOMIC_RELAXED);
    __atomic_store_n(&counting->spent_ns, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&counting->switches, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&counting->failure.state, FAILURE_NONE, __ATOMIC_RELAXED);
    __atomic_store_n(&counting->first_recording, area->counting = recording, __ATOMIC_RELAXED);
  }
  __atomic_store_n(&counting->last_recording, recording, __ATOMIC_RELEASE);
}

static void note_counting_failure(struct watched_area *area, struct sink *sink) {
  struct counting_failure *failure = &area->area.header->counting.failure;
  char cause[sizeof failure->cause];
  if (area->causes == MOST_CAUSES ||
      __atomic_load_n(&failure->state, __ATOMIC_ACQUIRE) != FAILURE_READY)
    return;
  memcpy(cause, failure->cause, sizeof cause);
  __atomic_store_n(&failure->state, FAILURE_NONE, __ATOMIC_RELEASE);
  size_t length = strnlen(cause, sizeof cause - 1), notes = sink->note_count;
  if (length && cause[length - 1] == '.') length--;
  for (size_t i = 0; i < length; i++)
    if ((unsigned char)cause[i] < ' ') cause[i] = '?';
  sink_note(sink, LACKS_COUNTS "%.*s.", (int)length, cause);
  area->causes += sink->note_count > notes;
}

uint64_t counting_collect(const struct request_events *events, struct watched_area *area,
                          struct sink *sink) {
  const double most_ns = 1e12; /* the program may have written anything */
  struct mark_counting *counting = &area->area.header->counting;
  if (!area->counting) return 0;
  note_counting_failure(area, sink);
  double ns = (double)__atomic_exchange_n(&counting->spent_ns, 0, __ATOMIC_RELAXED);
  double switches = (double)__atomic_exchange_n(&counting->switches, 0, __ATOMIC_RELAXED);
  return (uint64_t)smaller(ns + switches * events->switch_ns, most_ns);
}
