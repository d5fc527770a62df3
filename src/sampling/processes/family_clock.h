/* A program's CPU time and switches, without an event on its threads. */
#ifndef TARE_SAMPLING_PROCESSES_FAMILY_CLOCK_H
#define TARE_SAMPLING_PROCESSES_FAMILY_CLOCK_H

#include "sampling/processes/system_wide.h"

/* The time of children that have ended is told in ticks of this length, in two parts. */
#define FAMILY_CLOCK_SLACK_NS 2e7

struct family_clock {
  uint64_t read_at_ns;
  /* CPU time of processes that have ended. It has been counted, and will show again in their
   * parents' time, from which it must be taken off. The first is of those that ended before the
   * previous reading. */
  uint64_t earlier_departed_ns, departed_ns;
  uint64_t own_children_ns; /* the recorder's, for a program that is its child */
  pid_t child;
  uint64_t thread_ns;
  struct system_wide_time system_wide;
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
