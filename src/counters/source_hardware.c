/* The events of a core PMU, which a thread reads with the counter instruction. */
#include "counters/source_hardware.h"

#include "counters/cache.h"
#include "counters/group.h"
#include "counters/slots.h"
#include "counters/source.h"

enum { MOST_SKEW_NS = 40000 }; /* well within what interval.c allows between types of core */

static int map(const struct counter_set *set, struct group *group) {
  (void)set;
  if (group->is_topdown)
    group->path_reason = "top-down events are fractions that only the kernel turns into counts";
  group->revocations = arch_revocations();
  /* The kernel updates each event's page by itself, so all are needed. */
  for (unsigned i = 0; i < group->size && !group->path_reason; i++) {
    int error = user_page_map(group->fds[i], &group->counters[i].page);
    if (error) return error;
    if (!group->counters[i].page->cap_user_rdpmc || ARCH_USER_PATH == TARE_PATH_SYSCALL)
      group->path_reason = arch_user_access_obstacle(false);
  }
  if (!group->path_reason) arch_prepare_user_reads();
  return 0;
}

static bool was_revoked(const struct group *group) {
  return group->revocations != arch_revocations();
}

/* Returns whether user mode can read the counter now. */
ALWAYS_INLINE bool inspect_page(user_page *page, const struct pmu *pmu, struct tare_slot *slot) {
  *slot = (struct tare_slot){.seen = page->lock, .lock = &page->lock};
  uint32_t index = page->index;
  slot->bias = (uint64_t)page->offset;
  if (index == 0) slot->flags = SLOT_STILL;
  if (!index || !page->cap_user_rdpmc || !arch_counter_source(index, page->pmc_width, slot))
    return false;
  if (!pmu->one_of_core_types || arch_every_core_has(slot)) return true;
  slot->flags = SLOT_GUARDED;
  return arch_can_guard();
}

ALWAYS_INLINE bool read_page(const struct group *group, user_page *page, int64_t *count) {
  struct tare_slot slot;
  return inspect_page(page, group->pmu, &slot) && !(slot.seen & 1) &&
         slot_read(&slot, 0, (uint64_t *)count);
}

/* For a context switch in the middle of the first try. */
NEVER_INLINE bool read_page_again(const struct group *group, user_page *page, int64_t *count) {
  return !was_revoked(group) && read_page(group, page, count);
}

void hardware_boundary_read(const struct counter_set *set, int64_t *counts) {
  if (hot_of(set)->fenced) arch_fence();
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++) {
    bool is_on_pmu = group->source == &source_hardware && group->mode != GROUP_UNCACHED &&
                     group->counters[0].page->index && !was_revoked(group);
    for (unsigned i = 0; i < group->size; i++, counts++) {
      if (!is_on_pmu || (!LIKELY(read_page(group, group->counters[i].page, counts)) &&
                         !read_page_again(group, group->counters[i].page, counts)))
        *counts = NO_BOUNDARY_READ;
    }
  }
}

static enum group_mode inspect(struct group *group) {
  unsigned readable = 0, off = 0;
  for (unsigned i = 0; i < group->size; i++) {
    struct counter *counter = &group->counters[i];
    readable += inspect_page(counter->page, group->pmu, &counter->slot);
    off += counter->slot.flags == SLOT_STILL;
  }
  if (was_revoked(group)) return GROUP_UNCACHED;
  if (readable == group->size) return GROUP_LIVE;
  return off == group->size ? GROUP_WAITING : GROUP_UNCACHED;
}

static uint64_t *enabled_ns(const struct counter_set *set, const struct group *group) {
  return &set->cache.snapshot[group->word + WORD_ENABLED];
}

/* Notes how far apart the two groups' enabled times are. That stays so until they are disabled. */
static void relate(struct counter_set *set, struct group *group, struct group *live) {
  const struct tare_slot *first = &live->counters[0].slot;
  /* A switch or a long interrupt may have come between their times. */
  if (cache_ns_since_refresh(&set->cache, ticks_now()) > MOST_SKEW_NS ||
      *first->lock != first->seen)
    return;
  if (!live->has_origin) {
    for (struct group *other = set->groups; other < set->groups + set->group_count; other++)
      other->has_origin = false;
    live->has_origin = true;
    live->origin_ns = *enabled_ns(set, live);
  }
  group->has_origin = true;
  group->origin_ns = *enabled_ns(set, group) - (*enabled_ns(set, live) - live->origin_ns);
}

/* Off the PMU, the page has the count and the running time. But it is not kept up while the thread
 * is on another type of core, so the enabled time comes from a group that is live. */
static int anchor_waiting(struct counter_set *set, struct group *group) {
  struct group *live = groups_find_live(set);
  uint64_t *words = set->cache.snapshot + group->word;
  /* Only read() tells that a pinned group has lost its counters for good. */
  if (group->has_origin && live->has_origin && !group->counters[0].attr.pinned) {
    words[WORD_ENABLED] = group->origin_ns + (*enabled_ns(set, live) - live->origin_ns);
  } else {
    int error = cache_anchor_by_read(set, group);
    if (error || words[WORD_HEALTH] == HEALTH_EVICTED) return error;
    relate(set, group, live);
  }
  words[WORD_HEALTH] = HEALTH_WAITING;
  words[WORD_RUNNING] = group->counters[0].page->time_running;
  return 0;
}

static int anchor(struct counter_set *set, struct group *group) {
  if (group->mode == GROUP_WAITING) return anchor_waiting(set, group);
  uint64_t *words = set->cache.snapshot + group->word;
  words[WORD_HEALTH] = group->size;
  uint64_t cycles = ticks_use_cycles() ? set->cache.tick : arch_cycles();
  if (user_page_times(group->counters[0].page, cycles, &words[WORD_ENABLED], &words[WORD_RUNNING]))
    return 0;
  return cache_anchor_by_read(set, group);
}

static enum tare_path path(const struct counter_set *set, const struct group *group,
                           const char **reason) {
  if (!set->cache.valid || group->mode == GROUP_UNCACHED) {
    *reason = arch_user_access_obstacle(!was_revoked(group));
    if (!*reason && state_of(set) == SET_RUNNING)
      *reason = "the event is not at present on a counter that user mode can read";
    if (*reason) return TARE_PATH_SYSCALL;
  }
  *reason = "the kernel lets a thread read its own hardware counters";
  return ARCH_USER_PATH;
}

const struct count_source source_hardware = {
    group_read_descriptors, map, inspect, anchor, NULL, path};
