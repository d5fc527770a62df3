/* Who ran on each CPU lately, to tell who kept a preempted thread waiting. */
#ifndef TARE_SAMPLING_TURNS_H
#define TARE_SAMPLING_TURNS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { TURNS_KEPT = 32 };

struct turn {
  pid_t pid, tid;
  uint64_t start, end;
};

struct cpu_turns {
  struct turn items[TURNS_KEPT];
  size_t count; /* of all that there have been */
};

struct turns {
  struct cpu_turns *cpus;
  size_t capacity;
};

void turns_take_switch(struct turns *turns, int cpu, struct turn thread, bool is_out);

/* The thread that ran longest on the CPU in that time. Its ids are 0 if that was only a small part
 * of the time, or if a thread that was not seen may have run longer. */
struct turn turns_longest(const struct turns *turns, int cpu, uint64_t since, uint64_t until);

void turns_clear(struct turns *turns);

#endif
