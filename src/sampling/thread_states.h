/* A table of the program's threads, with each one's open request and present wait. */
#ifndef TARE_SAMPLING_THREAD_STATES_H
#define TARE_SAMPLING_THREAD_STATES_H

#include "sampling/pairing.h"

/* A sample with copies of all that it points to. */
struct held_sample {
  struct tare_sample sample;
  uint64_t words[];
};

/* A time off the CPU. */
struct off_cpu {
  uint64_t since; /* 0 while the thread runs */
  int cpu;
  bool is_preempted, by_interrupt;
  pid_t waker_pid, waker_tid;
  struct held_sample *stack, *waker_stack;
};

struct thread_state {
  struct thread_state *next;
  pid_t tid;
  struct off_cpu off_cpu;
  struct pairing pairing; /* of its probes */
  uint64_t begin_frame;   /* the stack pointer at its last begin */
};

struct thread_states {
  struct thread_state **buckets;
  size_t count, bucket_count;
};

struct thread_state *thread_states_find(const struct thread_states *threads, pid_t tid);

/* Adds the thread if it is new. NULL if memory is short. */
struct thread_state *thread_states_get(struct thread_states *threads, pid_t pid, pid_t tid);

void thread_states_remove(struct thread_states *threads, pid_t tid);
void thread_states_each(const struct thread_states *threads,
                        void (*visit)(struct thread_state *, void *context), void *context);

/* Frees all. The table can be used again. */
void thread_states_clear(struct thread_states *threads);

/* Frees its stacks, and leaves it as that of a thread that runs. */
void off_cpu_clear(struct off_cpu *off_cpu);

#endif
