#include "counters/boundary_read.h"

#include "counters/cache.h"
#include "counters/group.h"
#include "counters/slots.h"
#include "counters/source_hardware.h"

#define HEALTH_UNSEEN HEALTH_EVICTED

static bool is_read_by_kernel(const struct group *group) {
  return group->mode == GROUP_UNCACHED && !group->pmu->system_wide;
}

ALWAYS_INLINE void ask_kernel(const struct counter_set *set, uint64_t *words) {
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++)
    if (!is_read_by_kernel(group) || group->source->read(set, group, words + group->word) < 0)
      words[group->word + WORD_HEALTH] = HEALTH_UNSEEN;
}

/* The slots' locks, checked afterwards, vouch for the tick. */
ALWAYS_INLINE void follow_slots(const struct counter_set *set, uint64_t tick, uint64_t *words) {
  const struct cache *cache = &set->cache;
  if (cache->has_clock && tick - cache->tick > cache->rate.window) return;
  uint64_t elapsed_ns = ticks_to_ns(tick - cache->tick, cache->rate.scaled_ns);
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++) {
    if (group->mode != GROUP_LIVE || group->source == &source_hardware) continue;
    bool holds = true;
    for (unsigned i = 0; i < group->size; i++)
      holds &= slot_read(&group->counters[i].slot, elapsed_ns, &words[group->counters[i].word]);
    if (holds) words[group->word + WORD_HEALTH] = group->size;
  }
}

void boundary_read_arriving(const struct counter_set *set,
                            const struct boundary_read *boundary_read) {
  if (set->uses_hardware)
    hardware_boundary_read(set, boundary_read->from_pages);
  else if (hot_of(set)->fenced)
    arch_fence();
  uint64_t tick = ticks_now();
  ask_kernel(set, boundary_read->words);
  follow_slots(set, tick, boundary_read->words);
}

void boundary_read_departing(const struct counter_set *set,
                             const struct boundary_read *boundary_read) {
  ask_kernel(set, boundary_read->words);
  follow_slots(set, ticks_now(), boundary_read->words);
  if (set->uses_hardware) hardware_boundary_read(set, boundary_read->from_pages);
  if (hot_of(set)->fenced) arch_fence();
}

static bool is_from_page(const struct counter_set *set, const struct boundary_read *boundary_read,
                         unsigned counter) {
  return set->uses_hardware && boundary_read->from_pages[counter] != NO_BOUNDARY_READ;
}

static bool has_words(const struct boundary_read *boundary_read, const struct group *group) {
  return boundary_read->words[group->word + WORD_HEALTH] != HEALTH_UNSEEN;
}

bool boundary_read_count(const struct counter_set *set, const struct boundary_read *boundary_read,
                         unsigned counter, uint64_t *count) {
  bool from_page = is_from_page(set, boundary_read, counter);
  *count = from_page ? (uint64_t)boundary_read->from_pages[counter]
                     : boundary_read->words[set->counters[counter].word];
  return from_page || has_words(boundary_read, group_of(set, counter));
}

bool boundary_read_saw_counting(const struct counter_set *set,
                                const struct boundary_read *boundary_read, unsigned counter,
                                const uint64_t *later) {
  const struct group *group = group_of(set, counter);
  if (group->pmu->kind != PMU_CORE) return !group->pmu->system_wide;
  unsigned running = group->word + WORD_RUNNING;
  return is_from_page(set, boundary_read, counter) ||
         (has_words(boundary_read, group) && later[running] > boundary_read->words[running]);
}
