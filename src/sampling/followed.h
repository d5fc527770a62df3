/* What is known of each thread's open request and present wait. */
#ifndef TARE_SAMPLING_FOLLOWED_H
#define TARE_SAMPLING_FOLLOWED_H

#include "sampling/pairing.h"

/* A sample with copies of all that it points to. */
struct held_sample {
  struct tare_sample sample;
  uint64_t words[];
};

/* A time off the CPU. */
struct absence {
  uint64_t since; /* 0 while the thread runs */
  int cpu;
  bool is_preempted, by_interrupt;
  pid_t waker_pid, waker_tid;
  struct held_sample *stack, *waker_stack;
};

struct followed {
  struct followed *next;
  pid_t tid;
  struct absence absence;
  struct pairing pairing; /* of its probes */
  uint64_t begin_frame;   /* the stack pointer at its last begin */
};

struct followed_threads {
  struct followed **buckets;
  size_t count, bucket_count;
};

struct followed *followed_find(const struct followed_threads *threads, pid_t tid);

/* Adds the thread if it is new. NULL if memory is short. */
struct followed *followed_get(struct followed_threads *threads, pid_t pid, pid_t tid);

void followed_remove(struct followed_threads *threads, pid_t tid);
void followed_each(const struct followed_threads *threads,
                   void (*visit)(struct followed *, void *context), void *context);

/* Frees all. The table can be used again. */
void followed_clear(struct followed_threads *threads);

/* Frees its stacks, and leaves it as that of a thread that runs. */
void absence_clear(struct absence *absence);

#endif
