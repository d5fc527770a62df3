/* A program's CPU time and switches, without an event on its threads. */
#ifndef TARE_SAMPLING_FAMILY_CLOCK_H
#define TARE_SAMPLING_FAMILY_CLOCK_H

#include "sampling/crowd.h"

/* The time of children that have ended is told in ticks of this length, in two parts. */
#define FAMILY_CLOCK_SLACK_NS 2e7

struct family_clock {
  uint64_t read_at_ns;
  /* Time that was counted for processes that have gone, and will show again in their parents': of
   * those that went before the last reading, and before this one. */
  uint64_t old_claim_ns, claim_ns;
  uint64_t own_children_ns; /* the recorder's, for a program that is its child */
  pid_t child;
  uint64_t thread_ns;
  struct crowd_time crowd;
  bool misses_children; /* a parent lets them end without their time being added to its own */
};

/* Returns the CPU time since the last reading. The first only starts the clock. */
uint64_t family_clock_read(struct family_clock *clock, struct family *family, uint64_t now_ns);

/* Of the living threads, since each began; 0 if the kernel does not say. */
struct thread_sums {
  uint64_t cpu_ns, switches;
};

struct thread_sums family_thread_sums(const struct family *family);

#endif
