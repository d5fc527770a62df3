/* Who ran on each CPU lately, to tell who kept a preempted thread waiting. */
#ifndef TARE_SAMPLING_CPU_HISTORY_H
#define TARE_SAMPLING_CPU_HISTORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { RUNS_KEPT = 32 };

struct cpu_run {
  pid_t pid, tid;
  uint64_t start, end;
};

struct cpu_runs {
  struct cpu_run items[RUNS_KEPT];
  size_t count; /* of all that there have been */
};

struct cpu_history {
  struct cpu_runs *cpus;
  size_t capacity;
};

void cpu_history_take_switch(struct cpu_history *cpu_history, int cpu, struct cpu_run thread,
                             bool is_out);

/* The thread that ran longest on the CPU in that time. Its ids are 0 if that was only a small part
 * of the time, or if a thread that was not seen may have run longer. */
struct cpu_run cpu_history_longest(const struct cpu_history *cpu_history, int cpu, uint64_t since,
                                   uint64_t until);

void cpu_history_clear(struct cpu_history *cpu_history);

#endif
