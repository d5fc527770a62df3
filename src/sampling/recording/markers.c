#include "sampling/recording/markers.h"

#include "support/error.h"

enum { MARKERS_BEFORE_TIDYING = 32768 };

struct marker {
  struct thread_key key;
  uint64_t last_time;
  uint32_t damages; /* that it has been told of */
  bool has_request;
};

/* A forgotten thread is only told once more of the same damage. */
static bool has_request(void *item, void *context) {
  (void)context;
  return ((const struct marker *)item)->has_request;
}

static struct marker *add_marker(struct markers *markers, const struct tare_record *mark) {
  if (markers->threads.count >= markers->tidy_at + MARKERS_BEFORE_TIDYING) {
    thread_table_filter(&markers->threads, has_request, NULL);
    markers->tidy_at = 2 * markers->threads.count;
  }
  struct marker *marker = thread_table_add(&markers->threads, mark->pid, mark->tid, sizeof *marker);
  if (marker) marker->last_time = markers->absence.first_since;
  return marker;
}

int markers_judge(struct markers *markers, const struct tare_record *mark,
                  struct tare_gap *dropped) {
  struct marker *marker = thread_table_find(&markers->threads, mark->pid, mark->tid);
  if (!marker && !(marker = add_marker(markers, mark))) return fail_no_memory();
  int verdict = 0;
  if (marker->damages != markers->absence.damages) {
    uint64_t time = mark->time < markers->absence.until ? mark->time : markers->absence.until;
    *dropped =
        (struct tare_gap){{sizeof *dropped, TARE_RECORD_DROPPED, 0, -1, mark->pid, mark->tid, time},
                          marker->last_time < time ? marker->last_time : time,
                          0};
    marker->has_request = false;
    verdict |= MARK_FOLLOWS_DAMAGE;
  }
  bool opens = mark->type == TARE_RECORD_BEGIN || mark->type == TARE_RECORD_RESUME;
  if (!opens && !marker->has_request && !(mark->flags & TARE_UNBALANCED))
    verdict |= MARK_HAS_NO_BEGIN;
  marker->last_time = mark->time, marker->damages = markers->absence.damages,
  marker->has_request = opens;
  return verdict;
}

void markers_reset(struct markers *markers) {
  thread_table_filter(&markers->threads, NULL, NULL);
  markers->absence = (struct absence){0};
  markers->tidy_at = 0;
}
