#include "counters/cache.h"

#include "counters/group.h"
#include "counters/slots.h"
#include "counters/source.h"

enum { REFRESH_ATTEMPTS = 3 };

uint64_t cache_ns_since_refresh(const struct cache *cache, uint64_t tick) {
  uint64_t ticks = tick > cache->tick ? tick - cache->tick : 0;
  uint64_t scaled_ns = (ticks <= cache->rate.window ? cache->rate : ticks_rate()).scaled_ns;
  return ticks_to_ns(ticks, scaled_ns);
}

static void write_times(const struct counter_set *set, uint64_t elapsed_ns, uint64_t *snapshot) {
  snapshot[WORD_BREAKS] = set->breaks.count;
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

void cache_times_at(const struct counter_set *set, uint64_t tick, uint64_t *snapshot) {
  write_times(set, cache_ns_since_refresh(&set->cache, tick), snapshot);
}

static void drop(struct counter_set *set) {
  if (set->cache.valid && set->cache.has_clock) {
    uint64_t elapsed_ns = cache_ns_since_refresh(&set->cache, hot_of(set)->last_tick);
    for (unsigned c = 0; c < set->counter_count; c++) {
      struct counter *counter = &set->counters[c];
      if (counter->slot.flags & SLOT_CLOCK && group_of(set, c)->mode == GROUP_LIVE)
        counter->floor = counter->slot.bias + elapsed_ns;
    }
  }
  set->cache.valid = false;
}

void cache_expire(struct counter_set *set) {
  struct counter *counter = set->counters;
  while (counter + 1 < set->counters + set->counter_count && !counter->slot.lock) counter++;
  counter->slot.seen -= 2;
}

void cache_forget(struct counter_set *set) {
  drop(set);
  for (unsigned g = 0; g < set->group_count; g++) set->groups[g].has_origin = false;
}

/* The kernel's clock may lie a little behind what the cache has given out. */
static int read_no_lower(const struct counter_set *set, const struct group *group,
                         uint64_t *snapshot) {
  int error = group_read(set, group, snapshot);
  for (unsigned i = 0; i < group->size && group->mapped; i++) {
    const struct counter *counter = &group->counters[i];
    if (snapshot[counter->word] < counter->floor) snapshot[counter->word] = counter->floor;
  }
  return error;
}

int cache_anchor_by_read(struct counter_set *set, const struct group *group) {
  uint64_t *snapshot = set->cache.snapshot;
  int error = read_no_lower(set, group, snapshot);
  uint64_t late_ns = cache_ns_since_refresh(&set->cache, ticks_now());
  snapshot[group->word + WORD_ENABLED] -= late_ns;
  if (group->mode == GROUP_LIVE) snapshot[group->word + WORD_RUNNING] -= late_ns;
  for (unsigned i = 0; i < group->size; i++)
    if (group->counters[i].slot.flags & SLOT_CLOCK) snapshot[group->counters[i].word] -= late_ns;
  return error;
}

/* Returns a bit for each mode that some group is in. */
static unsigned inspect_groups(struct counter_set *set) {
  struct group *end = set->groups + set->group_count;
  unsigned modes = 0;
  set->cache.has_clock = false;
  for (struct group *group = set->groups; group < end; group++) {
    if (group->mapped) group->mode = group->source->inspect(group);
    modes |= 1U << group->mode;
  }
  /* Index 0 may also mean "counting, but not for user mode", and such a page shows no switches.
   * A live group beside it proves that access is on, and its lock shows them. */
  if (!(modes & 1U << GROUP_WAITING) || groups_find_live(set)) return modes;
  for (struct group *group = set->groups; group < end; group++)
    if (group->mode == GROUP_WAITING) group->mode = GROUP_UNCACHED;
  return modes | 1U << GROUP_UNCACHED;
}

ALWAYS_INLINE int anchor_groups(struct counter_set *set, enum group_mode mode) {
  for (struct group *group = set->groups; group < set->groups + set->group_count; group++) {
    if (group->mode != mode) continue;
    int error = group->source->anchor(set, group);
    if (error) return error;
    for (const struct counter *counter = group->counters; counter < group->counters + group->size;
         counter++) {
      set->cache.snapshot[counter->word] = counter->slot.bias;
      set->cache.has_clock |= (counter->slot.flags & SLOT_CLOCK) != 0;
    }
  }
  return 0;
}

/* The result is only a candidate: read_cached() checks the locks. */
static int refresh(struct counter_set *set) {
  drop(set);
  set->cache.statistics.refreshes++;
  set->cache.is_unfit = false;
  set->cache.snapshot[WORD_BREAKS] = set->breaks.count;
  set->cache.rate = ticks_rate();
  unsigned modes = inspect_groups(set);
  set->cache.has_every_group = !(modes & 1U << GROUP_UNCACHED);
  set->cache.tick = ticks_now();
  int error = anchor_groups(set, GROUP_LIVE);
  return error || !(modes & 1U << GROUP_WAITING) ? error : anchor_groups(set, GROUP_WAITING);
}

/* Writes the cached groups' part of a snapshot. False if the cache no longer holds. */
static bool read_cached(struct counter_set *set, uint64_t *snapshot) {
  const struct cache *cache = &set->cache;
  if (hot_of(set)->fenced) arch_fence();
  uint64_t tick = ticks_now();
  if (cache->has_clock && tick - cache->tick > cache->rate.window) return false;
  uint64_t elapsed_ns = cache_ns_since_refresh(cache, tick);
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

static int read_uncached(struct counter_set *set, bool cached, uint64_t *snapshot) {
  snapshot[WORD_BREAKS] = set->breaks.count;
  for (struct group *group = set->groups; group < set->groups + set->group_count; group++) {
    if (cached && group->mode != GROUP_UNCACHED) continue;
    int error = read_no_lower(set, group, snapshot);
    if (error) return error;
    if (group->mapped && group->source->was_read && group->source->was_read(set, group, snapshot))
      drop(set);
  }
  return 0;
}

int cache_snapshot(struct counter_set *set, uint64_t *snapshot) {
  struct cache *cache = &set->cache;
  bool cached = cache->valid && read_cached(set, snapshot);
  for (int attempt = 0; !cached && attempt < REFRESH_ATTEMPTS; attempt++) {
    if (attempt) cache->statistics.retries++;
    int error = refresh(set);
    if (error) return error;
    cache->valid = cached = read_cached(set, snapshot);
  }
  if (!cached) cache->statistics.fallbacks++;
  return cached && cache->has_every_group ? 0 : read_uncached(set, cached, snapshot);
}
