#include "sampling/recording/broken_requests.h"

#include "support/error.h"

enum { THREADS_BEFORE_TIDYING = 32768 };

struct marking_thread {
  struct thread_key key;
  uint64_t last_time;
  uint32_t damages; /* that it has been told of */
  bool has_request;
};

/* Forgetting a thread is harmless: at worst, the same damage is reported for it again. */
static bool has_request(void *item, void *context) {
  (void)context;
  return ((const struct marking_thread *)item)->has_request;
}

static struct marking_thread *add_thread(struct broken_requests *broken_requests,
                                         const struct tare_record *mark) {
  if (broken_requests->threads.count >= broken_requests->tidy_at + THREADS_BEFORE_TIDYING) {
    thread_table_filter(&broken_requests->threads, has_request, NULL);
    broken_requests->tidy_at = 2 * broken_requests->threads.count;
  }
  struct marking_thread *marking_thread =
      thread_table_add(&broken_requests->threads, mark->pid, mark->tid, sizeof *marking_thread);
  if (marking_thread) marking_thread->last_time = broken_requests->missing_chunks.first_since;
  return marking_thread;
}

int broken_requests_check(struct broken_requests *broken_requests, const struct tare_record *mark,
                          struct tare_gap *dropped) {
  struct marking_thread *marking_thread =
      thread_table_find(&broken_requests->threads, mark->pid, mark->tid);
  if (!marking_thread && !(marking_thread = add_thread(broken_requests, mark)))
    return fail_no_memory();
  int verdict = 0;
  if (marking_thread->damages != broken_requests->missing_chunks.damages) {
    uint64_t time = mark->time < broken_requests->missing_chunks.until
                        ? mark->time
                        : broken_requests->missing_chunks.until;
    *dropped =
        (struct tare_gap){{sizeof *dropped, TARE_RECORD_DROPPED, 0, -1, mark->pid, mark->tid, time},
                          marking_thread->last_time < time ? marking_thread->last_time : time,
                          0};
    marking_thread->has_request = false;
    verdict |= MARK_FOLLOWS_DAMAGE;
  }
  bool opens = mark->type == TARE_RECORD_BEGIN || mark->type == TARE_RECORD_RESUME;
  if (!opens && !marking_thread->has_request && !(mark->flags & TARE_UNBALANCED))
    verdict |= MARK_HAS_NO_BEGIN;
  marking_thread->last_time = mark->time,
  marking_thread->damages = broken_requests->missing_chunks.damages,
  marking_thread->has_request = opens;
  return verdict;
}

void broken_requests_reset(struct broken_requests *broken_requests) {
  thread_table_filter(&broken_requests->threads, NULL, NULL);
  broken_requests->missing_chunks = (struct missing_chunks){0};
  broken_requests->tidy_at = 0;
}
