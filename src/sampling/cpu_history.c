#include "sampling/cpu_history.h"

#include "support/grow.h"

/* `thread.start` is the time of the switch. */
void cpu_history_take_switch(struct cpu_history *cpu_history, int cpu, struct cpu_run thread,
                             bool is_out) {
  size_t before = cpu_history->capacity;
  if (!GROW(cpu_history->cpus, cpu_history->capacity, (size_t)cpu + 1)) return;
  if (before < cpu_history->capacity)
    memset(cpu_history->cpus + before, 0,
           (cpu_history->capacity - before) * sizeof *cpu_history->cpus);
  struct cpu_runs *own = &cpu_history->cpus[cpu];
  struct cpu_run *last = &own->items[(own->count - 1) % RUNS_KEPT];
  /* A thread that ends has no switch out, unless whole CPUs are watched. */
  if (last->end == UINT64_MAX) last->end = is_out ? thread.start : last->start;
  thread.end = UINT64_MAX;
  if (!is_out && thread.tid > 0) own->items[own->count++ % RUNS_KEPT] = thread;
}

static uint64_t overlap(struct cpu_run run, uint64_t since, uint64_t until) {
  uint64_t start = run.start > since ? run.start : since, end = run.end < until ? run.end : until;
  return end > start ? end - start : 0;
}

struct cpu_run cpu_history_longest(const struct cpu_history *cpu_history, int cpu, uint64_t since,
                                   uint64_t until) {
  enum { FAIR_PART = 8 };
  struct cpu_run longest = {0};
  uint64_t most = (until - since) / FAIR_PART, seen = 0;
  if ((size_t)cpu >= cpu_history->capacity) return longest;
  const struct cpu_run *items = cpu_history->cpus[cpu].items;
  for (const struct cpu_run *one = items; one < items + RUNS_KEPT; one++) {
    if (!overlap(*one, since, until)) continue;
    seen += overlap(*one, since, until);
    uint64_t sum = 0;
    for (const struct cpu_run *other = one; other < items + RUNS_KEPT; other++)
      if (other->tid == one->tid) sum += overlap(*other, since, until);
    if (sum > most) most = sum, longest = *one;
  }
  return most + seen >= until - since ? longest : (struct cpu_run){0};
}

void cpu_history_clear(struct cpu_history *cpu_history) {
  free(cpu_history->cpus);
  *cpu_history = (struct cpu_history){0};
}
