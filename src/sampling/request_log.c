#include "sampling/request_log.h"

#include "support/grow.h"

void request_log_add(struct request_log *log, struct logged_request request) {
  if (log->is_kept && GROW(log->items, log->capacity, log->count + 1))
    log->items[log->count++] = request;
}

/* Those of one thread that overlap are equal. */
static int compare(const void *first, const void *second) {
  const struct logged_request *a = first, *b = second;
  if (a->tid != b->tid) return a->tid < b->tid ? -1 : 1;
  return a->end <= b->start ? -1 : b->end <= a->start;
}

void request_log_sort(struct request_log *log) {
  if (log->count) qsort(log->items, log->count, sizeof *log->items, compare);
}

bool request_log_has(const struct request_log *log, struct logged_request time) {
  return log->count && bsearch(&time, log->items, log->count, sizeof time, compare);
}

void request_log_forget(struct request_log *log, uint64_t time) {
  size_t kept = 0;
  for (size_t i = 0; i < log->count; i++)
    if (log->items[i].end > time && log->items[i].end != STILL_OPEN)
      log->items[kept++] = log->items[i];
  log->count = kept;
}
