/* The kernel's software events. Their page changes whenever the thread is switched in. Until then
 * the clocks follow from the tick, the switches stand still, and a ring shows the faults. */
#include "counters/source_software.h"

#include "counters/cache.h"
#include "counters/group.h"
#include "counters/slots.h"
#include "counters/source.h"
#include "events/tables/generic.h"
#include "kernel/host.h"

static bool is_fault(const struct perf_event_attr *attr) {
  return attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
         attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
         attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ ||
         attr->config == PERF_COUNT_SW_ALIGNMENT_FAULTS ||
         attr->config == PERF_COUNT_SW_EMULATION_FAULTS;
}

static const char *obstacle(const struct counter_set *set, const struct perf_event_attr *attr) {
  if (generic_is_clock(attr) || generic_is_switch(attr)) return NULL;
  if (!is_fault(attr)) return "its group has a software event that only read() gives";
  return set->overflow ? "a set with overflow has its faults from read()" : NULL;
}

static int map(const struct counter_set *set, struct group *group) {
  struct counter *end = group->counters + group->size;
  for (struct counter *counter = group->counters; counter < end && !group->path_reason; counter++)
    group->path_reason = obstacle(set, &counter->attr);
  int error = group->path_reason ? 0 : user_page_map(group->fds[0], &group->counters[0].page);
  for (struct counter *counter = group->counters; counter < end; counter++)
    if (!error && !group->path_reason && is_fault(&counter->attr))
      error = fault_ring_open(&counter->ring, &counter->attr);
  return error;
}

static bool rings_are_on(const struct group *group) {
  for (unsigned i = 0; i < group->size; i++)
    if (group->counters[i].ring.is_open && !fault_ring_is_trusted(&group->counters[i].ring))
      return false;
  return true;
}

static enum group_mode inspect(struct group *group) {
  const volatile uint32_t *lock = &group->counters[0].page->lock;
  uint32_t seen = *lock;
  for (struct counter *counter = group->counters; counter < group->counters + group->size;
       counter++) {
    uint32_t kind = generic_is_clock(&counter->attr) ? SLOT_CLOCK : SLOT_STILL;
    counter->slot = (struct tare_slot){.seen = seen, .flags = kind, .lock = lock};
    if (!counter->ring.is_open) continue;
    counter->slot.flags = SLOT_FAULTS;
    counter->slot.bias = counter->ring.page->data_head;
    *slot_ring(&counter->slot) = &counter->ring;
  }
  return rings_are_on(group) ? GROUP_LIVE : GROUP_UNCACHED;
}

static int anchor(struct counter_set *set, struct group *group) {
  int error = cache_anchor_by_read(set, group);
  for (struct counter *counter = group->counters; counter < group->counters + group->size;
       counter++) {
    struct tare_slot *slot = &counter->slot;
    uint64_t count = set->cache.snapshot[counter->word], head = slot->bias;
    slot->bias = count;
    if (slot->flags != SLOT_FAULTS) continue;
    slot->bias -= head / FAULT_RECORD_BYTES;
    /* The count and the head must be of one moment. */
    if (counter->ring.page->data_head != head) slot->seen = NEVER_A_LOCK;
  }
  return error;
}

static bool was_read(struct counter_set *set, struct group *group, const uint64_t *snapshot) {
  struct loan *loan = loan_of(hot_of(set));
  uint64_t reads =
      set->options.flags & TARE_REQUIRE_FAST ? FAULT_RING_MOST_CREDIT : loan->reads + 1;
  loan->reads = 0;
  for (struct counter *counter = group->counters; counter < group->counters + group->size;
       counter++) {
    if (!counter->ring.is_open) continue;
    if (set->options.flags & TARE_REQUIRE_FAST) counter->ring.faults = snapshot[counter->word];
    fault_ring_weigh(&counter->ring, reads, snapshot[counter->word]);
  }
  return rings_are_on(group);
}

bool software_stand_in(struct counter_set *set) {
  bool any_is_off = false;
  for (struct counter *counter = set->counters; counter < set->counters + set->counter_count;
       counter++) {
    if (!counter->ring.is_open) continue;
    bool is_on = fault_ring_is_on(&counter->ring);
    counter->ring.trusted_head = counter->ring.last_head | -(uint64_t)!is_on;
    any_is_off |= !is_on;
  }
  return any_is_off;
}

void software_weigh_rings(struct counter_set *set, const uint64_t *snapshot) {
  for (struct group *group = set->groups; group < set->groups + set->group_count; group++)
    if (group->mapped && group->source->was_read == was_read) was_read(set, group, snapshot);
}

void software_stop_rings(struct counter_set *set) {
  for (unsigned c = 0; c < set->counter_count; c++)
    if (set->counters[c].ring.is_open) fault_ring_stop(&set->counters[c].ring);
  loan_of(hot_of(set))->reads = 0;
}

static enum tare_path path(const struct counter_set *set, const struct group *group,
                           const char **reason) {
  if (!rings_are_on(group) && !(set->options.flags & TARE_REQUIRE_FAST)) {
    *reason = "its group counts faults, and so far is read too seldom for a ring of them to pay";
    return TARE_PATH_SYSCALL;
  }
  *reason = "until the thread is next switched out, the count follows from the clock or a ring";
  return TARE_PATH_SOFTWARE;
}

const struct count_source source_software = {
    group_read_descriptors, map, inspect, anchor, was_read, path};

/* Events that perf keeps at zero for this user hold the places of the switch counts. */
static int read_with_rusage(const struct counter_set *set, const struct group *group,
                            uint64_t *words) {
  int error = group_read_descriptors(set, group, words);
  if (error) return error;
  uint64_t switches = 0;
  if (set_is_callers(set)) {
    int64_t own = host_own_switches();
    if (own < 0) return (int)own;
    switches = (uint64_t)own;
  } else {
    error = host_thread_switches(set->owner.thread_id, &switches);
  }
  for (unsigned i = 0; i < group->size; i++)
    if (group->counters[i].from_rusage) words[WORD_COUNTS + i] = switches;
  return error;
}

const struct count_source source_rusage = {read_with_rusage, map, inspect, anchor, was_read, path};
