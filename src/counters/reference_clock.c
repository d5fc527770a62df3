#include "counters/reference_clock.h"

#include <errno.h>
#include <stdlib.h>

#include "counters/group.h"
#include "kernel/diagnosis.h"
#include "support/error.h"

enum { MOST_SKEW_NS = 20000 };

static bool needs_reference(const struct group *group) {
  return group->pmu->kind == PMU_CORE && group->counters[0].attr.pinned &&
         group->counters[0].attr.inherit;
}

/* Before Linux 6.2, a thread's software events have another clock than its hardware ones, and the
 * two part a little at each switch. A member stays on its leader's, even once that is closed.
 * It is not read as a group, as many kernels would still expect room for the closed leader. */
static int open_on_clock_of(struct perf_event_attr *leader, struct target target) {
  struct perf_event_attr attr = {.size = sizeof attr,
                                 .type = PERF_TYPE_SOFTWARE,
                                 .config = PERF_COUNT_SW_DUMMY,
                                 .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
                                 .disabled = 1,
                                 .enable_on_exec = leader->enable_on_exec,
                                 .exclude_kernel = 1,
                                 .exclude_hv = 1,
                                 .inherit = 1,
                                 .inherit_thread = leader->inherit_thread};
  int leader_fd = sys_perf_open(leader, target.pid, target.cpu, -1);
  if (leader_fd < 0) return leader_fd;
  int fd = sys_perf_open(&attr, target.pid, target.cpu, leader_fd);
  sys_perf_close(leader_fd);
  return fd;
}

int reference_clock_open(struct counter_set *set, const struct targets *targets) {
  static struct counter unpinned;
  const struct group *group = set->groups, *end = set->groups + set->group_count;
  while (group < end && !needs_reference(group)) group++;
  if (group == end) return 0;
  struct group *reference = &set->reference_clock;
  *reference = (struct group){
      .counters = &unpinned, .size = 1, .fds = calloc(targets->count, sizeof *reference->fds)};
  if (!reference->fds) return fail_no_memory();
  struct perf_event_attr leader = group->counters[0].attr;
  leader.pinned = 0;
  for (const struct target *at = targets->items; at < targets->items + targets->count; at++) {
    int fd = open_on_clock_of(&leader, *at);
    if (fd >= 0) reference->fds[reference->target_count++] = fd;
    if (fd >= 0 || fd == -ESRCH) continue;
    char cause[DIAGNOSIS_SIZE];
    diagnose_open(fd, &leader, true, *at, cause);
    return fail(fd, "cannot watch the pinned events that threads inherit: %s.", cause);
  }
  return 0;
}

/* -1 if it cannot be told. */
static int64_t enabled_ns(const struct counter_set *set, const struct group *group) {
  uint64_t words[WORD_COUNTS + group->size];
  return group_read_descriptors(set, group, words) == 0 && words[WORD_HEALTH] != HEALTH_EVICTED
             ? (int64_t)words[WORD_ENABLED]
             : -1;
}

/* -1 if it cannot be told. */
static int64_t reference_ns(const struct counter_set *set) {
  const struct group *reference = &set->reference_clock;
  int64_t sum = 0;
  for (size_t target = 0; target < reference->target_count; target++) {
    struct {
      uint64_t count, enabled_ns;
    } reading;
    if (sys_perf_read(reference->fds[target], &reading, sizeof reading) != sizeof reading)
      return -1;
    sum += (int64_t)reading.enabled_ns;
  }
  return sum;
}

/* The reference is read last here and first below, so the time between reads is never a loss. */
void reference_clock_begin(struct counter_set *set) {
  if (!set->reference_clock.target_count) return;
  if (state_of(set) != SET_AWAITS_EXEC) group_switch(&set->reference_clock, true);
  for (struct group *group = set->groups; group < set->groups + set->group_count; group++) {
    if (!needs_reference(group)) continue;
    group->has_lost_copy = false;
    int64_t own_ns = enabled_ns(set, group), true_ns = reference_ns(set);
    group->has_lost_copy = own_ns < 0 || true_ns < 0;
    group->lag_ns = true_ns - own_ns;
  }
}

void reference_clock_compare(struct counter_set *set) {
  if (!set->reference_clock.target_count) return;
  int64_t true_ns = reference_ns(set);
  for (struct group *group = set->groups; group < set->groups + set->group_count; group++) {
    int64_t own_ns = needs_reference(group) ? enabled_ns(set, group) : -1;
    if (own_ns >= 0 && true_ns - own_ns > group->lag_ns + MOST_SKEW_NS) group->has_lost_copy = true;
  }
}
