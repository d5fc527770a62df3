#include "counters/paths.h"

#include <errno.h>
#include <string.h>

#include "counters/group.h"
#include "kernel/diagnosis.h"
#include "support/error.h"

const char *tare_path_name(int path) {
  static const char *const names[] = {"none", "rdpmc", "mrs", "software", "syscall"};
  return path > 0 && path <= TARE_PATH_SYSCALL ? names[path] : names[TARE_PATH_NONE];
}

const char *path_obstacle(const struct counter_set *set, const struct pmu *pmu) {
  if (set->options.flags & TARE_SYSCALL_READS) return "TARE_SYSCALL_READS was asked for";
  if (set->options.scope != TARE_SCOPE_THREAD)
    return "the set counts more than the calling thread, which can read only its own counters";
  if (pmu->one_of_core_types && !arch_reads_across_core_types())
    return "this CPU has several types of core, and a user-mode read could fault on another type";
  return NULL;
}

/* Returns 0 whether or not the group ends up mapped, and the mapping's error in `*map_error`. */
static int map_group(struct counter_set *set, struct group *group, int *map_error) {
  group->path_reason = path_obstacle(set, group->pmu);
  int error = group->path_reason ? 0 : group->source->map(set, group);
  if (error) {
    char cause[DIAGNOSIS_SIZE];
    diagnose_map(*map_error = error, cause);
    const char *reason = arena_copy(&set->events.names->arena, cause, strlen(cause));
    group->path_reason = reason;
    error = *reason ? 0 : fail_no_memory();
  }
  if (group->path_reason)
    group_unmap(group);
  else
    set->cache.is_used = group->mapped = true;
  return error;
}

int paths_choose(struct counter_set *set) {
  int error = 0, map_error = 0;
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

static const char *obstacle_now(const struct counter_set *set, const struct group *group) {
  if (group->path_reason) return group->path_reason;
  return set_is_callers(set) ? NULL : "the caller is not the counted thread";
}

enum tare_path path_of(const struct counter_set *set, const struct value *value,
                       const char **reason) {
  enum tare_path path = TARE_PATH_NONE;
  *reason = "the event is not open";
  for (size_t i = 0; i < value->event->encoding_count && !value->event->error; i++) {
    if (value->counters[i] == NO_COUNTER) continue;
    const struct group *group = group_of(set, value->counters[i]);
    /* Any thread can ask the clock without entering the kernel, so it never decides the path. */
    bool is_clock = group->source == &source_wall_clock;
    if (is_clock && path != TARE_PATH_NONE) continue;
    *reason = is_clock ? NULL : obstacle_now(set, group);
    path = *reason ? TARE_PATH_SYSCALL : group->source->path(set, group, reason);
    if (set->counters[value->counters[i]].from_rusage)
      *reason = "kernel.perf_event_paranoid hides switches from perf, so getrusage() counts them";
    if (path == TARE_PATH_SYSCALL) break;
  }
  return path;
}
