#include "regions/marker_setup.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <tare/region.h>

#include "regions/calibration.h"
#include "regions/columns.h"
#include "regions/reused_records.h"
#include "regions/snapshots.h"
#include "regions/tree.h"
#include "support/error.h"

static pthread_key_t marker_key;
static bool have_marker_key;

/* Sends the thread's next mark to marker_get(). Needs the process's mutex. */
static void retire(struct marker *marker) {
  __atomic_store_n(&marker->is_retired, true, __ATOMIC_RELAXED);
  if (marker_has_meter(marker)) meter_shut(marker->set);
}

static void enlist(struct marker *marker) {
  struct process *process = marker->process;
  pthread_mutex_lock(&process->mutex);
  marker->next = process->markers;
  if (marker->next) marker->next->link = &marker->next;
  *(marker->link = &process->markers) = marker;
  if (process->is_retired) retire(marker);
  pthread_mutex_unlock(&process->mutex);
}

static void delist(struct marker *marker) {
  if (marker_came_through_fork(marker)) return; /* the list is the parent's */
  pthread_mutex_lock(&marker->process->mutex);
  *marker->link = marker->next;
  if (marker->next) marker->next->link = marker->link;
  pthread_mutex_unlock(&marker->process->mutex);
}

static void free_marker(struct marker *marker) {
  tree_free(marker);
  if (marker_has_meter(marker)) tare_close(marker->set);
  if (!marker->offset) free(marker->record);
  free(marker->description);
  free(marker->snapshot);
  free(marker);
}

static void end_thread(void *state) {
  struct marker *marker = state;
  if (!marker_came_through_fork(marker)) {
    tree_note_latest_calls(marker);
    reused_records_leave(marker);
  }
  this_marker = &idle_marker;
  delist(marker);
  free_marker(marker);
}

/* The thread that calls exit() does not come to end_thread(). */
__attribute__((destructor)) static void note_exiting_thread(void) {
  const struct marker *marker = this_marker;
  if (marker->process && !marker_came_through_fork(marker)) tree_note_latest_calls(marker);
}

static void create_key(void) {
  have_marker_key = pthread_key_create(&marker_key, end_thread) == 0;
}

static struct marker *new_marker(struct process *process) {
  struct tare_set *set = NULL;
  struct thread_record *record = columns_open(process, &set);
  size_t reading_words = set ? meter_reading_words(set) : 1;
  struct marker *marker =
      record ? calloc(1, sizeof *marker + reading_words * sizeof *marker->now) : NULL;
  if (!marker) {
    free(record);
    tare_close(set);
    return NULL;
  }
  *marker = (struct marker){.set = set ? set : &meter_closed,
                            .table = EMPTY_TABLE,
                            .record = record,
                            .series_count = record->series_count,
                            .constants = constants_of_program(),
                            .process = process,
                            .reading_words = reading_words,
                            .snapshot_words = set ? meter_snapshot_words(set) : 0};
  /* A meter that only keeps time has a value that is no series. */
  size_t words = marker->snapshot_words, values = marker->series_count + 1;
  marker->snapshot = calloc(2 * words + 2 * values, sizeof *marker->snapshot);
  marker->description = record_copy(&record->record);
  if (marker->snapshot && marker->description && tree_init(marker)) {
    marker->paused_at = marker->snapshot + words;
    marker->values = (int64_t *)marker->paused_at + words;
    marker->waiting = marker->values + values;
    return marker;
  }
  free_marker(marker);
  return NULL;
}

static struct marker *set_up(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_key);
  guard_enter(); /* for good, as any mark touches the file */
  struct process *process = process_get();
  struct marker *marker = process ? new_marker(process) : NULL;
  if (have_marker_key && pthread_setspecific(marker_key, marker) != 0 && marker) {
    free_marker(marker);
    marker = NULL;
  }
  if (!marker) {
    fail_no_memory();
    return NULL;
  }
  this_marker = marker;
  snapshot_take(marker);
  calibrate(marker);
  for (unsigned v = 0; v + 1 < marker->series_count; v++)
    marker->has_columns_of_one_type |= meter_is_of_some_types(marker->set, v);
  reused_records_enter(marker);
  /* The top stands for a call that began here, for tare_region_peek(). */
  snapshot_take(marker);
  memcpy(marker->top->snapshot, marker->snapshot, marker->snapshot_words * sizeof(uint64_t));
  marker->top->start[0] = marker->now[0];
  return marker;
}

/* The child's regions go on under the paths that were open, whose ends are then no mistakes. */
static void reopen_paths(struct marker *marker, struct marker *parents) {
  tare_region_borrow(parents->base->place);
  for (struct node *node = marker->base; node != marker->top; node = node->parent)
    node->record->flags |= PATH_BORROWED_AT_FORK;
  struct node *outermost = NULL, *innermost = parents->current;
  if (innermost == parents->dropped) innermost = innermost->parent;
  for (struct node *node = innermost, *next; node != parents->base; node = next) {
    next = node->parent;
    node->parent = outermost;
    outermost = node;
  }
  for (const struct node *node = outermost; node; node = node->parent) {
    if (tare_region_begin(node->name) < 0) continue;
    marker->current->inherited = true;
    marker->record->inherited++;
    marker->current->quick_end = NO_QUICK_END;
  }
}

struct marker *marker_get(void) {
  struct marker *old = this_marker;
  if (old->process && !marker_is_outdated(old)) return old;
  int saved_errno = errno, cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  this_marker = &idle_marker;
  if (old->process) delist(old);
  /* The new set needs its counters. */
  if (old->is_retired && marker_has_meter(old) && !old->released) tare_stop(old->set, NULL);
  struct marker *marker = set_up();
  if (old->process && marker) reopen_paths(marker, old);
  if (old->process) free_marker(old);
  if (marker) enlist(marker); /* last, as the marks above must not replace it */
  pthread_setcancelstate(cancel_state, NULL);
  errno = saved_errno;
  return marker;
}

int tare_region_restart(const struct tare_region_options *options) {
  if (this_marker->current != this_marker->base)
    return fail(-EBUSY, "a region is open. End it before starting afresh.");
  struct process *retired;
  int error = process_restart(options, &retired);
  if (!retired) return error;
  pthread_mutex_lock(&retired->mutex);
  for (struct marker *marker = retired->markers; marker; marker = marker->next) retire(marker);
  pthread_mutex_unlock(&retired->mutex);
  return 0;
}
