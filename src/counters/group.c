#include "counters/group.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "kernel/host.h"
#include "support/error.h"

enum { READ_ATTEMPTS = 4000 }; /* some 0.3 s, as the thread that they wait for may be preempted */

static int fail_on_descriptor(const struct set *set, const char *action, int error) {
  return fail(error,
              "cannot %s the set of \"%.80s\": %s. If the program closed its descriptors, "
              "open the set again.",
              action, set->events.events[0].name, strerror(-error));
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
  return (size_t)got == group_bytes(group) && words[WORD_HEALTH] == group->size ? 0 : -EBADF;
}

static int add_rusage(const struct set *set, const struct group *group, uint64_t *words) {
  uint64_t switches = 0;
  int error = 0;
  if (set_is_callers(set)) {
    int64_t own = host_own_switches();
    if (own < 0) return (int)own;
    switches = (uint64_t)own;
  } else {
    error = host_thread_switches(set->thread_id, &switches);
  }
  for (unsigned i = 0; i < group->size; i++)
    if (group->counters[i].from_rusage) words[WORD_COUNTS + i] = switches;
  return error;
}

int group_read_fully(const struct set *set, const struct group *group, uint64_t *words) {
  uint64_t part[WORD_COUNTS + group->size];
  memset(words, 0, sizeof part);
  words[WORD_HEALTH] = group->size;
  if (group->pmu->kind == PMU_WALL_CLOCK)
    words[WORD_ENABLED] = words[WORD_RUNNING] = words[WORD_COUNTS] = ticks_clock_ns();
  for (size_t target = 0; target < group->target_count; target++) {
    int error = read_target(group, target, part);
    if (error) return fail_on_descriptor(set, "read", error);
    if (part[WORD_HEALTH] == HEALTH_EVICTED) words[WORD_HEALTH] = HEALTH_EVICTED;
    for (unsigned word = WORD_ENABLED; word < WORD_COUNTS + group->size; word++)
      words[word] += part[word];
  }
  int error = group->has_rusage ? add_rusage(set, group, words) : 0;
  return error ? fail_on_descriptor(set, "read", error) : 0;
}

int group_switch(const struct group *group, bool on) {
  int first_error = 0;
  for (size_t target = 0; target < group->target_count; target++) {
    int error = sys_perf_ioctl(group->fds[target * group->size],
                               on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    if (!first_error) first_error = error;
  }
  return first_error;
}

void group_unmap(struct group *group) {
  for (unsigned i = 0; i < group->size; i++) {
    if (!group->counters[i].armed) user_page_unmap(group->counters[i].page);
    group->counters[i].page = NULL;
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

int groups_read(const struct set *set, uint64_t *snapshot) {
  int error = 0;
  for (unsigned g = 0; g < set->group_count && !error; g++)
    error = group_read(set, &set->groups[g], snapshot);
  return error;
}

static unsigned enabled_sets;

void groups_note_enabled(struct set *set, bool enabled) {
  if (set->enabled != enabled)
    __atomic_add_fetch(&enabled_sets, enabled ? 1 : -1U, __ATOMIC_RELAXED);
  set->enabled = enabled;
}

bool groups_any_enabled(void) {
  return __atomic_load_n(&enabled_sets, __ATOMIC_RELAXED) != 0;
}

int groups_enable(struct set *set) {
  groups_note_enabled(set, true);
  for (unsigned g = 0; g < set->group_count; g++) {
    int error = group_switch(&set->groups[g], true);
    if (error) {
      groups_disable(set);
      return fail_on_descriptor(set, "start", error);
    }
  }
  return 0;
}

void groups_disable(struct set *set) {
  for (unsigned g = 0; g < set->group_count && set->enabled; g++)
    group_switch(&set->groups[g], false);
  groups_note_enabled(set, false);
}

void groups_close(struct set *set) {
  for (unsigned g = 0; g < set->group_count; g++) group_close(&set->groups[g]);
  groups_note_enabled(set, false);
  set->mapped = false;
}
