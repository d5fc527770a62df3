#include "sampling/thread_states.h"

#include <stdlib.h>

enum { FIRST_BUCKETS = 64 };

static struct thread_state **link_of(const struct thread_states *threads, pid_t tid) {
  struct thread_state **link = &threads->buckets[(size_t)tid & (threads->bucket_count - 1)];
  while (*link && (*link)->tid != tid) link = &(*link)->next;
  return link;
}

struct thread_state *thread_states_find(const struct thread_states *threads, pid_t tid) {
  return threads->count ? *link_of(threads, tid) : NULL;
}

void thread_states_each(const struct thread_states *threads,
                        void (*visit)(struct thread_state *, void *), void *context) {
  for (size_t i = 0; i < threads->bucket_count; i++)
    for (struct thread_state *thread = threads->buckets[i], *next; thread; thread = next) {
      next = thread->next;
      visit(thread, context);
    }
}

static void insert(struct thread_state *thread, void *context) {
  struct thread_states *threads = context;
  thread->next = NULL;
  *link_of(threads, thread->tid) = thread;
  threads->count++;
}

static bool make_room(struct thread_states *threads) {
  if (threads->count < threads->bucket_count) return true;
  size_t count = threads->bucket_count ? 4 * threads->bucket_count : FIRST_BUCKETS;
  struct thread_states larger = {calloc(count, sizeof(struct thread_state *)), 0, count};
  if (!larger.buckets) return false;
  thread_states_each(threads, insert, &larger);
  free(threads->buckets);
  *threads = larger;
  return true;
}

struct thread_state *thread_states_get(struct thread_states *threads, pid_t pid, pid_t tid) {
  struct thread_state *thread = thread_states_find(threads, tid);
  if (thread || !make_room(threads) || !(thread = malloc(sizeof *thread))) return thread;
  *thread = (struct thread_state){.tid = tid};
  pairing_start(&thread->pairing, pid, tid, 0, REQUEST_UNKNOWN);
  insert(thread, threads);
  return thread;
}

void off_cpu_clear(struct off_cpu *off_cpu) {
  free(off_cpu->stack);
  free(off_cpu->waker_stack);
  *off_cpu = (struct off_cpu){0};
}

static void release(struct thread_state *thread, void *unused) {
  (void)unused;
  off_cpu_clear(&thread->off_cpu);
  free(thread);
}

void thread_states_remove(struct thread_states *threads, pid_t tid) {
  struct thread_state *thread = thread_states_find(threads, tid);
  if (!thread) return;
  *link_of(threads, tid) = thread->next;
  threads->count--;
  release(thread, NULL);
}

void thread_states_clear(struct thread_states *threads) {
  thread_states_each(threads, release, NULL);
  free(threads->buckets);
  *threads = (struct thread_states){0};
}
