/* Elapsed time: a group with one count, and no descriptors. */
#include "counters/cache.h"
#include "counters/slots.h"
#include "counters/source.h"

static void write_words(uint64_t ns, uint64_t *words) {
  words[WORD_HEALTH] = 1;
  words[WORD_ENABLED] = words[WORD_RUNNING] = words[WORD_COUNTS] = ns;
}

static int read_clock(const struct counter_set *set, const struct group *group, uint64_t *words) {
  (void)set, (void)group;
  write_words(ticks_clock_ns(), words);
  return 0;
}

static int map(const struct counter_set *set, struct group *group) {
  (void)set, (void)group;
  return 0;
}

static enum group_mode inspect(struct group *group) {
  static const uint32_t never_changes = 0;
  group->counters->slot = (struct tare_slot){.flags = SLOT_CLOCK, .lock = &never_changes};
  return GROUP_LIVE;
}

/* No lock would show a switch between the tick and the clock, so they are taken as a pair. */
static int anchor(struct counter_set *set, struct group *group) {
  uint64_t ns = set->cache.tick;
  if (ticks_use_cycles()) {
    struct clock_pair now = ticks_both_clocks();
    ns = now.ns > group->counters->floor ? now.ns : group->counters->floor;
    ns -= cache_ns_since_refresh(&set->cache, now.cycles);
  }
  write_words(ns, set->cache.snapshot + group->word);
  group->counters->slot.bias = ns;
  return 0;
}

static enum tare_path path(const struct counter_set *set, const struct group *group,
                           const char **reason) {
  (void)set, (void)group;
  *reason = "elapsed time comes from the clock";
  return TARE_PATH_SOFTWARE;
}

const struct count_source source_wall_clock = {read_clock, map, inspect, anchor, NULL, path};
