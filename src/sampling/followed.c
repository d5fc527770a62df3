#include "sampling/followed.h"

#include <stdlib.h>

enum { FIRST_BUCKETS = 64 };

static struct followed **link_of(const struct followed_threads *threads, pid_t tid) {
  struct followed **link = &threads->buckets[(size_t)tid & (threads->bucket_count - 1)];
  while (*link && (*link)->tid != tid) link = &(*link)->next;
  return link;
}

struct followed *followed_find(const struct followed_threads *threads, pid_t tid) {
  return threads->count ? *link_of(threads, tid) : NULL;
}

void followed_each(const struct followed_threads *threads, void (*visit)(struct followed *, void *),
                   void *context) {
  for (size_t i = 0; i < threads->bucket_count; i++)
    for (struct followed *thread = threads->buckets[i], *next; thread; thread = next) {
      next = thread->next;
      visit(thread, context);
    }
}

static void insert(struct followed *thread, void *context) {
  struct followed_threads *threads = context;
  thread->next = NULL;
  *link_of(threads, thread->tid) = thread;
  threads->count++;
}

static bool make_room(struct followed_threads *threads) {
  if (threads->count < threads->bucket_count) return true;
  size_t count = threads->bucket_count ? 4 * threads->bucket_count : FIRST_BUCKETS;
  struct followed_threads larger = {calloc(count, sizeof(struct followed *)), 0, count};
  if (!larger.buckets) return false;
  followed_each(threads, insert, &larger);
  free(threads->buckets);
  *threads = larger;
  return true;
}

struct followed *followed_get(struct followed_threads *threads, pid_t pid, pid_t tid) {
  struct followed *thread = followed_find(threads, tid);
  if (thread || !make_room(threads) || !(thread = malloc(sizeof *thread))) return thread;
  *thread = (struct followed){.tid = tid};
  pairing_start(&thread->pairing, pid, tid, 0, REQUEST_UNKNOWN);
  insert(thread, threads);
  return thread;
}

void absence_clear(struct absence *absence) {
  free(absence->stack);
  free(absence->waker_stack);
  *absence = (struct absence){0};
}

static void release(struct followed *thread, void *unused) {
  (void)unused;
  absence_clear(&thread->absence);
  free(thread);
}

void followed_remove(struct followed_threads *threads, pid_t tid) {
  struct followed *thread = followed_find(threads, tid);
  if (!thread) return;
  *link_of(threads, tid) = thread->next;
  threads->count--;
  release(thread, NULL);
}

void followed_clear(struct followed_threads *threads) {
  followed_each(threads, release, NULL);
  free(threads->buckets);
  *threads = (struct followed_threads){0};
}
