#include "counters/paths.h"

#include <errno.h>
#include <string.h>

#include "counters/group.h"
#include "events/generic.h"
#include "kernel/diagnosis.h"
#include "support/error.h"

const char *tare_path_name(int path) {
  static const char *const names[] = {"none", "rdpmc", "mrs", "software", "syscall"};
  return path > 0 && path <= TARE_PATH_SYSCALL ? names[path] : names[TARE_PATH_NONE];
}

const char *path_obstacle(const struct set *set, const struct pmu *pmu) {
  if (set->options.flags & TARE_SYSCALL_READS) return "TARE_SYSCALL_READS was asked for";
  if (set->options.scope != TARE_SCOPE_THREAD)
    return "the set counts more than the calling thread, which can read only its own counters";
  if (pmu->kind == PMU_OTHER || pmu->kind == PMU_WALL_CLOCK)
    return "only the kernel can read this PMU";
  if (pmu->one_of_core_types && !arch_reads_across_core_types())
    return "this CPU has several types of core, and a user-mode read could fault on another type";
  return NULL;
}

static bool only_read_gives(const struct pmu *pmu, const struct perf_event_attr *attr) {
  return pmu->kind == PMU_SOFTWARE && !generic_is_clock(attr) && !generic_is_switch(attr);
}

static const char *group_obstacle(const struct set *set, const struct group *group) {
  if (group->is_topdown)
    return "top-down events are fractions that only the kernel turns into counts";
  const char *obstacle = path_obstacle(set, group->pmu);
  for (unsigned i = 0; i < group->size && !obstacle; i++)
    if (only_read_gives(group->pmu, &group->counters[i].attr))
      obstacle = "its group has a software event, such as page faults, that only read() gives";
  return obstacle;
}

/* Returns 0 whether or not the group ends up mapped, and the mapping's error in `*map_error`. */
static int map_group(struct set *set, struct group *group, int *map_error) {
  group->path_reason = group_obstacle(set, group);
  /* A switch shows on any software event's page. Hardware events are updated one by one. */
  unsigned pages = group->pmu->kind == PMU_SOFTWARE ? 1 : group->size;
  for (unsigned i = 0; i < pages && !group->path_reason; i++) {
    int error = user_page_map(group->fds[i], &group->counters[i].page);
    if (error) {
      char cause[DIAGNOSIS_SIZE];
      diagnose_map(*map_error = error, cause);
      if (!set->map_failure) set->map_failure = strdup(cause);
      group_unmap(group);
      group->path_reason = set->map_failure;
      return set->map_failure ? 0 : fail_no_memory();
    }
    if (group->pmu->kind == PMU_CORE &&
        (!group->counters[i].page->cap_user_rdpmc || ARCH_USER_PATH == TARE_PATH_SYSCALL))
      group->path_reason = arch_user_access_obstacle(false);
  }
  if (group->path_reason)
    group_unmap(group);
  else
    set->mapped = group->mapped = true;
  return 0;
}

/* Such an event slows its whole group, so it is the one to name. */
static int refuse_slow_software(const struct set *set) {
  for (unsigned v = 0; v < set->value_count; v++) {
    const struct event *event = set->values[v].event;
    for (size_t i = 0; i < event->encoding_count && !event->error; i++)
      if (only_read_gives(event->encodings[i].pmu, &event->encodings[i].attr))
        return fail(-EOPNOTSUPP,
                    "cannot read \"%.200s\" in user mode: only read() gives this software event. "
                    "Count it in a set of its own, without TARE_REQUIRE_FAST.",
                    event->name);
  }
  return 0;
}

int paths_choose(struct set *set) {
  int error = set->options.flags & TARE_REQUIRE_FAST ? refuse_slow_software(set) : 0;
  int map_error = 0;
  for (unsigned g = 0; g < set->group_count && !error; g++)
    error = map_group(set, &set->groups[g], &map_error);
  for (unsigned v = 0; v < set->value_count && !error; v++) {
    const char *reason;
    if (set->options.flags & TARE_REQUIRE_FAST &&
        path_of(set, &set->values[v], &reason) == TARE_PATH_SYSCALL)
      error = fail(map_error ? map_error : -EOPNOTSUPP, "cannot read \"%.200s\" in user mode: %s.",
                   set->values[v].event->name, reason);
  }
  return error;
}

static const char *hardware_obstacle(const struct set *set, const struct group *group) {
  if (set->cache.valid && group->mode != GROUP_UNCACHED) return NULL;
  const char *obstacle = arch_user_access_obstacle(true);
  if (obstacle || !set_is_running(set)) return obstacle;
  return "the event is not at present on a counter that user mode can read";
}

static enum tare_path path_of_group(const struct set *set, const struct group *group,
                                    const char **reason) {
  if (group->path_reason)
    *reason = group->path_reason;
  else if (!set_is_callers(set))
    *reason = "the caller is not the counted thread";
  else
    *reason = group->pmu->kind == PMU_CORE ? hardware_obstacle(set, group) : NULL;
  if (*reason) return TARE_PATH_SYSCALL;
  if (group->pmu->kind == PMU_CORE) {
    *reason = "the kernel lets a thread read its own hardware counters";
    return ARCH_USER_PATH;
  }
  *reason = "until the thread is next switched out, the count follows from the clock";
  return TARE_PATH_SOFTWARE;
}

enum tare_path path_of(const struct set *set, const struct value *value, const char **reason) {
  enum tare_path path = TARE_PATH_NONE;
  *reason = "the event is not open";
  for (size_t i = 0; i < value->event->encoding_count && !value->event->error; i++) {
    if (value->counters[i] == NO_COUNTER) continue;
    if (value->event->encodings[i].pmu->kind == PMU_WALL_CLOCK) {
      if (path == TARE_PATH_NONE)
        path = TARE_PATH_SOFTWARE, *reason = "elapsed time comes from the clock";
      continue;
    }
    const struct counter *counter = &set->counters[value->counters[i]];
    path = path_of_group(set, &set->groups[counter->group], reason);
    if (counter->from_rusage)
      *reason = "kernel.perf_event_paranoid hides switches from perf, so getrusage() counts them";
    if (path == TARE_PATH_SYSCALL) break;
  }
  return path;
}
