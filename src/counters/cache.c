#include "counters/cache.h"

#include "counters/group.h"
#include "events/generic.h"

enum { REFRESH_ATTEMPTS = 3 };

static uint64_t ns_since_refresh(const struct cache *cache, uint64_t tick) {
  uint64_t ticks = tick > cache->tick ? tick - cache->tick : 0;
  uint64_t scaled_ns = (ticks <= cache->rate.window ? cache->rate : ticks_rate()).scaled_ns;
  return ticks_to_ns(ticks, scaled_ns);
}

static void write_times(const struct set *set, uint64_t elapsed_ns, uint64_t *snapshot) {
  for (unsigned g = 0; g < set->group_count; g++) {
    const struct group *group = &set->groups[g];
    if (group->mode == GROUP_UNCACHED) continue;
    const uint64_t *then = set->cache.snapshot + group->word;
    uint64_t *words = snapshot + group->word;
    words[WORD_HEALTH] = then[WORD_HEALTH];
    words[WORD_ENABLED] = then[WORD_ENABLED] + elapsed_ns;
    words[WORD_RUNNING] = then[WORD_RUNNING] + (group->mode == GROUP_WAITING ? 0 : elapsed_ns);
  }
}

void cache_times_at(const struct set *set, uint64_t tick, uint64_t *snapshot) {
  write_times(set, ns_since_refresh(&set->cache, tick), snapshot);
}

void cache_drop(struct set *set) {
  if (set->cache.valid && set->cache.has_clock) {
    uint64_t elapsed_ns = ns_since_refresh(&set->cache, hot_of(set)->last_tick);
    for (unsigned c = 0; c < set->counter_count; c++)
      if (set->counters[c].slot.flags & SLOT_CLOCK)
        set->counters[c].floor = set->counters[c].slot.bias + elapsed_ns;
  }
  set->cache.valid = false;
}

/* The kernel's clock may lie a little behind what the cache has given out. */
static int read_no_lower(const struct set *set, const struct group *group, uint64_t *snapshot) {
  int error = group_read(set, group, snapshot);
  for (unsigned i = 0; i < group->size && group->mapped; i++) {
    const struct counter *counter = &group->counters[i];
    if (snapshot[counter->word] < counter->floor) snapshot[counter->word] = counter->floor;
  }
  return error;
}

static enum group_mode inspect_software(struct group *group) {
  const volatile uint32_t *lock = &group->counters[0].page->lock;
  uint32_t seen = *lock;
  for (unsigned i = 0; i < group->size; i++) {
    uint32_t kind = generic_is_clock(&group->counters[i].attr) ? SLOT_CLOCK : SLOT_STILL;
    group->counters[i].slot = (struct tare_slot){.seen = seen, .flags = kind, .lock = lock};
  }
  return GROUP_QUIET;
}

/* Returns whether user mode can read the counter now. */
static inline bool inspect_page(user_page *page, const struct pmu *pmu, struct tare_slot *slot) {
  *slot = (struct tare_slot){.seen = page->lock, .lock = &page->lock};
  uint32_t index = page->index;
  slot->bias = (uint64_t)page->offset;
  if (index == 0) slot->flags = SLOT_STILL;
  return index && page->cap_user_rdpmc &&
         arch_counter_source(index, page->pmc_width, pmu->one_of_core_types, slot);
}

void cache_glimpse(const struct set *set, int64_t *counts) {
  if (hot_of(set)->fenced) arch_fence();
  for (unsigned c = 0; c < set->counter_count; c++) {
    const struct group *group = &set->groups[set->counters[c].group];
    struct tare_slot slot;
    if (group->mode != GROUP_LIVE || !inspect_page(set->counters[c].page, group->pmu, &slot) ||
        slot.seen & 1 || !slot_read(&slot, 0, (uint64_t *)&counts[c]))
      counts[c] = NO_GLIMPSE;
  }
}

static enum group_mode inspect_hardware(struct group *group) {
  unsigned readable = 0, off = 0;
  for (unsigned i = 0; i < group->size; i++) {
    struct counter *counter = &group->counters[i];
    readable += inspect_page(counter->page, group->pmu, &counter->slot);
    off += counter->slot.flags == SLOT_STILL;
  }
  if (readable == group->size) return GROUP_LIVE;
  return off == group->size ? GROUP_WAITING : GROUP_UNCACHED;
}

static void inspect_pages(struct set *set) {
  bool any_live = false;
  for (unsigned g = 0; g < set->group_count; g++) {
    struct group *group = &set->groups[g];
    if (!group->mapped) continue;
    group->mode = group->pmu->kind == PMU_CORE ? inspect_hardware(group) : inspect_software(group);
    any_live |= group->mode == GROUP_LIVE;
  }
  /* Index 0 may also mean "counting, but not for user mode", and such a page shows no switches.
   * A live group beside it proves that access is on, and its lock shows them. */
  for (unsigned g = 0; g < set->group_count && !any_live; g++)
    if (set->groups[g].mode == GROUP_WAITING) set->groups[g].mode = GROUP_UNCACHED;
}

/* Gives a cached group the times, and any counts, that later snapshots build on. */
static int anchor_group(struct set *set, struct group *group) {
  uint64_t *snapshot = set->cache.snapshot, *words = snapshot + group->word;
  words[WORD_HEALTH] = group->size;
  if (group->mode == GROUP_LIVE &&
      user_page_times(group->counters[0].page, &words[WORD_ENABLED], &words[WORD_RUNNING]))
    return 0;
  int error = read_no_lower(set, group, snapshot);
  if (error || group->mode == GROUP_LIVE) return error;
  if (group->mode == GROUP_WAITING && words[WORD_HEALTH] != HEALTH_EVICTED)
    words[WORD_HEALTH] = HEALTH_WAITING;
  for (unsigned i = 0; i < group->size; i++) {
    group->counters[i].slot.bias = snapshot[group->counters[i].word];
    set->cache.has_clock |= (group->counters[i].slot.flags & SLOT_CLOCK) != 0;
  }
  return 0;
}

/* The result is only a candidate: read_cached() checks the locks. */
static int refresh(struct set *set) {
  cache_drop(set);
  set->statistics.refreshes++;
  set->cache.has_clock = false;
  set->cache.rate = ticks_rate();
  inspect_pages(set);
  for (unsigned g = 0; g < set->group_count; g++) {
    int error = set->groups[g].mode == GROUP_UNCACHED ? 0 : anchor_group(set, &set->groups[g]);
    if (error) return error;
  }
  set->cache.tick = ticks_now();
  return 0;
}

/* Writes the cached groups' part of a snapshot. False if the cache no longer holds. */
static bool read_cached(struct set *set, uint64_t *snapshot) {
  const struct cache *cache = &set->cache;
  if (hot_of(set)->fenced) arch_fence();
  uint64_t tick = ticks_now();
  if (cache->has_clock && tick - cache->tick > cache->rate.window) return false;
  uint64_t elapsed_ns = ns_since_refresh(cache, tick);
  for (unsigned c = 0; c < set->counter_count; c++) {
    const struct counter *counter = &set->counters[c];
    const struct tare_slot *slot = &counter->slot;
    if (!slot->lock) continue;
    if (slot->seen & 1) return false; /* another CPU was in the middle of an update */
    if (set->groups[counter->group].mode == GROUP_UNCACHED
            ? *slot->lock != slot->seen
            : !slot_read(slot, elapsed_ns, &snapshot[counter->word]))
      return false;
  }
  if (hot_of(set)->fenced) arch_fence();
  SHARED_STORE(hot_of(set)->last_tick, tick);
  write_times(set, elapsed_ns, snapshot);
  return true;
}

int cache_snapshot(struct set *set, uint64_t *snapshot) {
  bool cached = set->cache.valid && read_cached(set, snapshot);
  for (int attempt = 0; !cached && attempt < REFRESH_ATTEMPTS; attempt++) {
    if (attempt) set->statistics.retries++;
    int error = refresh(set);
    if (error) return error;
    set->cache.valid = cached = read_cached(set, snapshot);
  }
  if (!cached) set->statistics.fallbacks++;
  int error = 0;
  for (unsigned g = 0; g < set->group_count && !error; g++)
    if (!cached || set->groups[g].mode == GROUP_UNCACHED)
      error = read_no_lower(set, &set->groups[g], snapshot);
  return error;
}
