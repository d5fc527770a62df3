#include "sampling/recording/held_drain.h"

static int by_time(const void *left, const void *right) {
  const struct held_record *a = left, *b = right;
  if (a->record.time != b->record.time) return a->record.time < b->record.time ? -1 : 1;
  return a->start < b->start ? -1 : a->start > b->start;
}

/* Even a record that reached the recorder late must find its mappings there. */
static void put_restated_first(struct held_drain *drain) {
  uint64_t earliest = UINT64_MAX;
  for (size_t i = 0; i < drain->count; i++)
    if (drain->records[i].record.time < earliest) earliest = drain->records[i].record.time;
  for (size_t i = 0; i < drain->count; i++)
    if (drain->records[i].is_restated) drain->records[i].record.time = earliest;
}

void held_drain_sort(struct held_drain *drain) {
  if (drain->has_restated) put_restated_first(drain);
  size_t sorted = 1;
  while (sorted < drain->count && by_time(&drain->records[sorted - 1], &drain->records[sorted]) < 0)
    sorted++;
  if (sorted < drain->count) qsort(drain->records, drain->count, sizeof *drain->records, by_time);
}

void held_drain_empty(struct held_drain *drain) {
  drain->count = drain->next = drain->used = 0;
  drain->has_restated = drain->follows_damage = false;
}

void held_drain_free(struct held_drain *drain) {
  free(drain->records);
  free(drain->bytes);
}
