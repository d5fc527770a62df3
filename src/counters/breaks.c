#include "counters/breaks.h"

#include <errno.h>

#include "counters/cache.h"
#include "counters/cpu_time_check.h"
#include "counters/group.h"
#include "counters/reference_clock.h"
#include "counters/source_software.h"
#include "kernel/host.h"
#include "support/hints.h"

enum { MOST_SKEW_NS = 50000, LOOK_EVERY_NS = 1000000 };

#define PRCTL "the program switched its events off with prctl(PR_TASK_PERF_EVENTS_DISABLE)"

const char *breaks_cause(const struct counter_set *set) {
  if (set->options.scope == TARE_SCOPE_THREAD) return PRCTL ". Use tare_stop() to pause a set";
  if (set->options.scope == TARE_SCOPE_CPU)
    return "a CPU went offline, which ends its events for good, or " PRCTL
           ". Count again on CPUs that stay online";
  return "some of the CPU time was not counted. The kernel stops counting a process at the exec of "
         "a program that is setuid, setgid or unreadable, or has capabilities; or " PRCTL
         ". Count such a program as its owner, or count whole CPUs";
}

/* prctl() reaches the events that its caller opened. A thread's set is started by that same thread,
 * so its tripwire can wait until it is needed. The CPU scope sets one now. The other scopes check
 * CPU time instead; see cpu_time_check.h. */
void breaks_open(struct counter_set *set) {
  if (set->options.scope == TARE_SCOPE_THREAD) return;
  cpu_time_check_open(set);
  set->breaks.opener = host_thread_id();
  if (set->options.scope == TARE_SCOPE_CPU) tripwire_set(&set->breaks.tripwire);
}

void breaks_close(struct counter_set *set) {
  if (state_of(set) == SET_FORKED) set->breaks.tripwire.page = NULL;
  tripwire_remove(&set->breaks.tripwire);
}

static bool has_descriptors(const struct counter_set *set) {
  for (unsigned g = 0; g < set->group_count; g++)
    if (set->groups[g].target_count) return true;
  return false;
}

/* The wire stays tripped until the opener comes by. prctl() enables leaders first, which leaves
 * software members off until their group is next put on. */
static bool was_tripped(struct counter_set *set) {
  if (!tripwire_is_tripped(&set->breaks.tripwire)) return false;
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++)
    if (group->pmu->kind == PMU_SOFTWARE && !set->breaks.is_stalled &&
        state_of(set) != SET_AWAITS_EXEC && group_switch(group, false) == 0)
      group_switch(group, true);
  if (set->owner.thread || set->breaks.opener == host_thread_id())
    tripwire_set(&set->breaks.tripwire);
  return true;
}

static bool some_group_stands_still(const struct counter_set *set) {
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++) {
    /* Of a process's threads the caller comes first, and the others may be asleep. */
    size_t targets = set->options.scope == TARE_SCOPE_CPU ? group->target_count : 1;
    for (size_t target = 0; target < targets && group->target_count && !group->is_held; target++)
      if (group_stands_still(group, target)) return true;
  }
  return false;
}

static bool some_group_is_on_pmu(const struct counter_set *set) {
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++)
    if (group->mapped && group->pmu->kind == PMU_CORE && group->counters[0].page->index)
      return true;
  return false;
}

/* Only what runs all the while has a clock that must move: a CPU, or the caller. */
static bool is_stalled(const struct counter_set *set) {
  if (set->options.flags & TARE_IN_CGROUP) return false;
  bool counts_caller = set->cpu_time_check.thread == set->breaks.opener &&
                       set->cpu_time_check.thread == host_thread_id() &&
                       !(set->options.flags & TARE_START_ON_EXEC);
  return (counts_caller || set->options.scope == TARE_SCOPE_CPU) && some_group_stands_still(set);
}

static void note(struct counter_set *set) {
  SHARED_STORE(set->breaks.count, set->breaks.count + 1);
}

void breaks_begin(struct counter_set *set) {
  struct breaks *breaks = &set->breaks;
  int saved_errno = errno;
  /* An offline CPU's event can be enabled, and its clock then moves, but it never counts again. */
  breaks->is_dead |= breaks->is_stalled && set->options.scope == TARE_SCOPE_CPU;
  breaks->is_stalled = false;
  if (set->owner.thread && state_of(set) == SET_NEW && has_descriptors(set))
    tripwire_set(&breaks->tripwire);
  else
    was_tripped(set);
  reference_clock_begin(set);
  cpu_time_check_begin(set);
  breaks->is_stalled = set->options.scope == TARE_SCOPE_CPU && is_stalled(set);
  breaks->is_fresh = true;
  breaks->tick = ticks_now();
  breaks->scaled_ns = ticks_rate().scaled_ns;
  errno = saved_errno;
}

static uint64_t ns_since_look(const struct breaks *breaks, uint64_t tick) {
  return ticks_to_ns(tick - breaks->tick, breaks->scaled_ns);
}

void breaks_look(struct counter_set *set) {
  struct breaks *breaks = &set->breaks;
  int saved_errno = errno;
  reference_clock_compare(set);
  bool is_broken = was_tripped(set) || breaks->is_dead;
  if (breaks->is_stalled || ns_since_look(breaks, ticks_now()) > LOOK_EVERY_NS) {
    is_broken |= breaks->is_stalled; /* it may have gone on since */
    breaks->is_stalled = is_stalled(set);
    is_broken |= cpu_time_check_finds_loss(set) || breaks->is_stalled;
    breaks->tick = ticks_now();
  }
  if (is_broken) note(set);
  errno = saved_errno;
}

/* Whether the set's clock has fallen behind the wall's, by a context switch or by a break. */
static bool has_fallen_behind(struct counter_set *set, const uint64_t *snapshot) {
  struct breaks *breaks = &set->breaks;
  const struct group *group = set->groups, *last = set->groups + set->group_count - 1;
  while (group < last && (!group->target_count || group->is_held ||
                          snapshot[group->word + WORD_HEALTH] == HEALTH_EVICTED))
    group++;
  uint64_t tick = ticks_now(), enabled_ns = snapshot[group->word + WORD_ENABLED];
  int64_t counted_ns = (int64_t)(enabled_ns - breaks->enabled_ns);
  bool is_behind = !breaks->enabled_ns || counted_ns <= 0 ||
                   (int64_t)ns_since_look(breaks, tick) - counted_ns > MOST_SKEW_NS;
  breaks->tick = tick;
  breaks->enabled_ns = enabled_ns;
  return is_behind && !breaks->is_fresh;
}

static void ask_kernel(struct counter_set *set) {
  struct breaks *breaks = &set->breaks;
  breaks->is_stalled = some_group_stands_still(set);
  breaks->has_asked = true;
  breaks->scaled_ns = ticks_rate().scaled_ns;
}

/* What the cache has worked out for the clocks and the faults assumed that the events were on. */
static void distrust_cache(struct counter_set *set) {
  cache_forget(set);
  for (unsigned c = 0; c < set->counter_count; c++) set->counters[c].floor = 0;
  software_stop_rings(set);
}

bool breaks_look_back(struct counter_set *set, const uint64_t *snapshot) {
  struct breaks *breaks = &set->breaks;
  const struct cache *cache = &set->cache;
  bool was_stalled = breaks->is_stalled;
  breaks->has_asked = false;
  /* A group that is on the PMU is proof enough, and one that was not asked has nothing to add. */
  if (some_group_is_on_pmu(set)) {
    breaks->is_stalled = false;
    breaks->enabled_ns = 0;
  } else if (set->group_count && (!cache->valid || !cache->has_every_group ||
                                  breaks->refreshes != cache->statistics.refreshes)) {
    breaks->refreshes = cache->statistics.refreshes;
    if (has_fallen_behind(set, snapshot) || was_stalled) ask_kernel(set);
  }
  breaks->is_fresh = false;
  if (LIKELY(!was_stalled && !breaks->is_stalled && !tripwire_is_tripped(&breaks->tripwire)))
    return false;
  int saved_errno = errno;
  was_tripped(set);
  distrust_cache(set);
  note(set);
  errno = saved_errno;
  return true;
}
