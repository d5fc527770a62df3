#include "counters/group.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "support/error.h"

enum { READ_ATTEMPTS = 4000 }; /* some 0.3 s, as the thread that they wait for may be preempted */
enum { STILL_READS = 8 };

int group_fail(const struct counter_set *set, const char *action, int error) {
  return fail(error,
              "cannot %s the set of \"%.80s\": %s. If the program closed its descriptors, "
              "open the set again.",
              action, set->events.events[0].name, strerror(-error));
}

static size_t group_bytes(const struct group *group) {
  return (WORD_COUNTS + group->size) * sizeof(uint64_t);
}

static int read_target(const struct group *group, size_t target, uint64_t *words) {
  ssize_t got = -ECHILD;
  /* The kernel says ECHILD while an inheriting thread is starting or ending. */
  for (unsigned attempt = 0; got == -ECHILD && attempt < READ_ATTEMPTS; attempt++) {
    if (attempt) lock_back_off(attempt);
    got = sys_perf_read(group->fds[target * group->size], words, group_bytes(group));
  }
  if (got < 0) return (int)got;
  if (got == 0 && group->counters[0].attr.pinned) {
    memset(words, 0, group_bytes(group));
    return 0;
  }
  if ((size_t)got == group_bytes(group) && words[WORD_HEALTH] == group->size) return 0;
  if ((size_t)got != (WORD_COUNTS + 1) * sizeof *words || words[WORD_HEALTH] != 1) return -EBADF;
  /* The kernel breaks up the groups of a CPU that goes offline. */
  memset(words, 0, group_bytes(group));
  return 0;
}

/* A coarse clock may not tick between two reads. */
bool group_stands_still(const struct group *group, size_t target) {
  uint64_t first[WORD_COUNTS + group->size], later[WORD_COUNTS + group->size];
  if (read_target(group, target, first) || first[WORD_HEALTH] == HEALTH_EVICTED) return false;
  for (unsigned attempt = 0; attempt < STILL_READS; attempt++)
    if (read_target(group, target, later) || later[WORD_ENABLED] != first[WORD_ENABLED])
      return false;
  return true;
}

int group_read_descriptors(const struct counter_set *set, const struct group *group,
                           uint64_t *words) {
  (void)set;
  if (group->has_lost_copy) {
    memset(words, 0, group_bytes(group));
    return 0;
  }
  if (group->target_count == 1) return read_target(group, 0, words);
  uint64_t part[WORD_COUNTS + group->size];
  memset(words, 0, sizeof part);
  words[WORD_HEALTH] = group->size;
  for (size_t target = 0; target < group->target_count; target++) {
    int error = read_target(group, target, part);
    if (error) return error;
    if (part[WORD_HEALTH] == HEALTH_EVICTED) words[WORD_HEALTH] = HEALTH_EVICTED;
    for (unsigned word = WORD_ENABLED; word < WORD_COUNTS + group->size; word++)
      words[word] += part[word];
  }
  return 0;
}

static bool takes_turns(const struct group *group) {
  return group->pmu->kind != PMU_SOFTWARE && !group->counters[0].attr.pinned && !group->is_topdown;
}

struct group *groups_find_live(const struct counter_set *set) {
  struct group *found = NULL;
  for (struct group *group = set->groups; group < set->groups + set->group_count; group++)
    if (group->source == &source_hardware && group->mode == GROUP_LIVE &&
        (!found || (group->has_origin && !found->has_origin)))
      found = group;
  return found;
}

bool groups_take_turns(const struct group *a, const struct group *b) {
  return a->pmu == b->pmu && takes_turns(a) && takes_turns(b);
}

/* The members are on already, unless the program's prctl() has switched them off. The kernel's flag
 * takes the leader first, and a software member then stays off until the next context switch. */
static int enable_target(const struct group *group, const int *fds) {
  for (unsigned i = 1; i < group->size && group->pmu->kind == PMU_SOFTWARE; i++)
    sys_perf_ioctl(fds[i], PERF_EVENT_IOC_ENABLE, 0);
  return sys_perf_ioctl(*fds, PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP);
}

int group_switch(const struct group *group, bool on) {
  int first_error = 0;
  for (size_t target = 0; target < group->target_count; target++) {
    const int *fds = group->fds + target * group->size;
    int error = on ? enable_target(group, fds) : sys_perf_ioctl(*fds, PERF_EVENT_IOC_DISABLE, 0);
    if (!first_error) first_error = error;
  }
  return first_error;
}

void group_unmap(struct group *group) {
  for (unsigned i = 0; i < group->size; i++) {
    if (!group->counters[i].armed) user_page_unmap(group->counters[i].page);
    group->counters[i].page = NULL;
    fault_ring_close(&group->counters[i].ring);
  }
  group->mapped = false;
}

void group_close(struct group *group) {
  if (group->mapped) group_unmap(group);
  /* Members first: one that outlives its leader starts to count by itself. */
  for (size_t i = group->target_count * group->size; i > 0; i--) sys_perf_close(group->fds[i - 1]);
  free(group->fds);
  group->fds = NULL;
  group->target_count = 0;
}

int groups_read(const struct counter_set *set, uint64_t *snapshot) {
  int error = 0;
  snapshot[WORD_BREAKS] = SHARED_LOAD(set->breaks.count);
  for (unsigned g = 0; g < set->group_count && !error; g++)
    error = group_read(set, &set->groups[g], snapshot);
  return error;
}

static unsigned enabled_sets;

void groups_note_enabled(bool enabled) {
  __atomic_add_fetch(&enabled_sets, enabled ? 1 : -1U, __ATOMIC_RELAXED);
}

bool groups_any_enabled(void) {
  return __atomic_load_n(&enabled_sets, __ATOMIC_RELAXED) != 0;
}

int groups_enable(const struct counter_set *set) {
  for (unsigned g = 0; g < set->group_count; g++) {
    int error = group_switch(&set->groups[g], true);
    if (error) {
      groups_disable(set);
      return group_fail(set, "start", error);
    }
  }
  for (unsigned c = 0; c < set->counter_count; c++)
    if (set->counters[c].ring.is_open) fault_ring_resume(&set->counters[c].ring);
  return 0;
}

void groups_disable(const struct counter_set *set) {
  for (unsigned g = 0; g < set->group_count; g++) group_switch(&set->groups[g], false);
}

void groups_close(struct counter_set *set) {
  for (unsigned g = 0; g < set->group_count; g++) group_close(&set->groups[g]);
  if (set->reference_clock.fds) group_close(&set->reference_clock);
}

void groups_forget_pages(struct counter_set *set) {
  for (unsigned c = 0; c < set->counter_count; c++)
    set->counters[c].page = set->counters[c].ring.page = NULL;
}
