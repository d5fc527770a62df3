#include "sampling/turns.h"

#include "support/grow.h"

/* `thread.start` is the time of the switch. */
void turns_take_switch(struct turns *turns, int cpu, struct turn thread, bool is_out) {
  size_t before = turns->capacity;
  if (!GROW(turns->cpus, turns->capacity, (size_t)cpu + 1)) return;
  if (before < turns->capacity)
    memset(turns->cpus + before, 0, (turns->capacity - before) * sizeof *turns->cpus);
  struct cpu_turns *own = &turns->cpus[cpu];
  struct turn *last = &own->items[(own->count - 1) % TURNS_KEPT];
  /* A thread that ends has no switch out, unless whole CPUs are watched. */
  if (last->end == UINT64_MAX) last->end = is_out ? thread.start : last->start;
  thread.end = UINT64_MAX;
  if (!is_out && thread.tid > 0) own->items[own->count++ % TURNS_KEPT] = thread;
}

static uint64_t overlap(struct turn turn, uint64_t since, uint64_t until) {
  uint64_t start = turn.start > since ? turn.start : since,
           end = turn.end < until ? turn.end : until;
  return end > start ? end - start : 0;
}

struct turn turns_longest(const struct turns *turns, int cpu, uint64_t since, uint64_t until) {
  enum { FAIR_PART = 8 };
  struct turn longest = {0};
  uint64_t most = (until - since) / FAIR_PART, seen = 0;
  if ((size_t)cpu >= turns->capacity) return longest;
  const struct turn *items = turns->cpus[cpu].items;
  for (const struct turn *one = items; one < items + TURNS_KEPT; one++) {
    if (!overlap(*one, since, until)) continue;
    seen += overlap(*one, since, until);
    uint64_t sum = 0;
    for (const struct turn *other = one; other < items + TURNS_KEPT; other++)
      if (other->tid == one->tid) sum += overlap(*other, since, until);
    if (sum > most) most = sum, longest = *one;
  }
  return most + seen >= until - since ? longest : (struct turn){0};
}

void turns_clear(struct turns *turns) {
  free(turns->cpus);
  *turns = (struct turns){0};
}
