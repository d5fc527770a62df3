#include "counters/grouping.h"

#include <errno.h>
#include <stdlib.h>

#include "counters/group.h"
#include "counters/paths.h"
#include "counters/trial.h"
#include "kernel/diagnosis.h"
#include "support/error.h"

/* A group is filled a unit at a time: one event, or all those in a pair of braces. */
struct filling {
  struct set *set;
  struct group *group;
  struct target target;
  bool pinned;                           /* whether it takes a pinned unit, or the others */
  const struct perf_event_attr *refused; /* the last that the kernel refused */
};

enum { UNIT_ADDED, UNIT_ABSENT, GROUP_IS_FULL };

static bool stops_every_event(int error) {
  return error == -EMFILE || error == -ENFILE || error == -ENOMEM || error == -ESRCH;
}

static bool may_mean_full(int error) {
  return error == -EINVAL || error == -ENOSPC || error == -E2BIG;
}

static struct perf_event_attr attr_for(const struct filling *filling,
                                       const struct encoding *encoding) {
  const struct tare_options *options = &filling->set->options;
  bool leads = filling->group->size == 0, on_task = filling->target.pid != -1;
  struct perf_event_attr attr = encoding->attr;
  attr.size = sizeof attr;
  attr.read_format =
      PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attr.disabled = leads;
  attr.pinned = leads && filling->pinned;
  attr.enable_on_exec = leads && on_task && options->flags & TARE_START_ON_EXEC;
  attr.inherit =
      on_task && (options->scope == TARE_SCOPE_INHERIT || options->scope == TARE_SCOPE_PROCESS);
  attr.inherit_thread = attr.inherit && !(options->flags & TARE_WITH_CHILDREN);
  if (encoding->pmu->kind == PMU_CORE && !path_obstacle(filling->set, encoding->pmu))
    arch_request_user_access(&attr);
  return attr;
}

static int add_counter(struct filling *filling, const struct encoding *encoding) {
  struct set *set = filling->set;
  struct group *group = filling->group;
  struct counter *counter = &group->counters[group->size];
  *counter = (struct counter){.attr = attr_for(filling, encoding), .group = set->group_count};
  struct perf_event_attr *attr = &counter->attr;
  struct target target = filling->target;
  int leader = group->size ? group->fds[0] : -1;
  int fd = sys_perf_open(attr, target.pid, target.cpu, leader);
  if (fd == -EOPNOTSUPP && !attr->exclude_guest) {
    attr->exclude_guest = 1; /* Apple's PMU takes nothing else */
    fd = sys_perf_open(attr, target.pid, target.cpu, leader);
  }
  if (fd == -EACCES && set->options.scope == TARE_SCOPE_THREAD &&
      attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES) {
    /* This event stays at zero, but holds a place for the same count from getrusage(). */
    attr->exclude_kernel = counter->from_rusage = true;
    fd = sys_perf_open(attr, target.pid, target.cpu, leader);
  }
  if (fd < 0) {
    filling->refused = attr;
    return fd;
  }
  group->fds[group->size++] = fd;
  return 0;
}

static void shrink_group(struct group *group, unsigned size) {
  while (group->size > size) sys_perf_close(group->fds[--group->size]);
}

/* Adds all of the value's encodings on this PMU, or none. Returns the kernel's error. */
static int add_value(struct filling *filling, struct value *value) {
  struct group *group = filling->group;
  unsigned size_before = group->size;
  for (size_t i = 0; i < value->event->encoding_count; i++) {
    if (value->event->encodings[i].pmu != group->pmu) continue;
    value->counters[i] = filling->set->counter_count + group->size;
    int error = add_counter(filling, &value->event->encodings[i]);
    if (error) {
      shrink_group(group, size_before);
      return error;
    }
  }
  return 0;
}

static int refuse(const struct filling *filling, struct event *event, int error) {
  char cause[DIAGNOSIS_SIZE];
  diagnose_open(error, filling->refused, filling->group->pmu->kind == PMU_CORE, filling->target,
                cause);
  if (stops_every_event(error))
    return fail(error, "cannot count \"%.200s\": %s.", event->name, cause);
  return event_refuse(event, error, cause);
}

static bool opens_alone(const struct filling *filling) {
  struct perf_event_attr attr = *filling->refused;
  attr.disabled = 1;
  int fd = sys_perf_open(&attr, filling->target.pid, filling->target.cpu, -1);
  if (fd >= 0) sys_perf_close(fd);
  return fd >= 0;
}

static const struct encoding *first_encoding_on(const struct event *event, const struct pmu *pmu) {
  for (size_t i = 0; i < event->encoding_count && !event->error; i++)
    if (event->encodings[i].pmu == pmu) return &event->encodings[i];
  return NULL;
}

static int refuse_as_too_large(struct filling *filling, unsigned first, unsigned end) {
  int error = 0;
  for (unsigned v = first; v < end && !error; v++)
    if (first_encoding_on(filling->set->values[v].event, filling->group->pmu))
      error = event_refuse(filling->set->values[v].event, -ENOSPC,
                           "its group has more events than the PMU has counters for. Put fewer "
                           "events in the braces");
  return error ? error : UNIT_ABSENT;
}

static bool unit_is_pinned(const struct filling *filling, unsigned first, unsigned end) {
  for (unsigned v = first; v < end; v++) {
    const struct encoding *encoding =
        first_encoding_on(filling->set->values[v].event, filling->group->pmu);
    if (encoding && encoding->attr.pinned) return true;
  }
  return false;
}

/* Returns one of the three outcomes, or fail(). */
static int add_unit(struct filling *filling, unsigned first, unsigned end) {
  struct group *group = filling->group;
  unsigned size_before = group->size;
  if (unit_is_pinned(filling, first, end) != filling->pinned) return UNIT_ABSENT;
  /* Pinning is a property of the whole group, which then runs or fails as one. */
  if (filling->pinned && size_before) return GROUP_IS_FULL;
  for (unsigned v = first; v < end; v++) {
    struct value *value = &filling->set->values[v];
    if (!first_encoding_on(value->event, group->pmu)) continue;
    int error = add_value(filling, value);
    if (may_mean_full(error) && (size_before || opens_alone(filling))) {
      shrink_group(group, size_before);
      return size_before ? GROUP_IS_FULL : refuse_as_too_large(filling, first, end);
    }
    if (error) error = refuse(filling, value->event, error);
    if (error) return error;
  }
  return group->size > size_before ? UNIT_ADDED : UNIT_ABSENT;
}

static unsigned end_of_unit(const struct set *set, unsigned first) {
  unsigned braces = set->values[first].event->braces, end = first + 1;
  while (braces && end < set->value_count && set->values[end].event->braces == braces) end++;
  return end;
}

/* Fills the group from value `*next` on, and moves that past what it took. Returns 0 or fail(). */
static int fill_group(struct filling *filling, unsigned *next) {
  struct group *group = filling->group;
  unsigned first = *next, limit = filling->set->value_count;
  for (;;) {
    unsigned units = 0, last_unit = first;
    for (*next = first; *next < limit; *next = end_of_unit(filling->set, *next)) {
      int outcome = add_unit(filling, *next, end_of_unit(filling->set, *next));
      if (outcome < 0) return outcome;
      if (outcome == GROUP_IS_FULL) break;
      if (outcome == UNIT_ADDED) units++, last_unit = *next;
    }
    /* A lone unit cannot be split. It stays, to run when the PMU has room. */
    if (units <= 1 || group->pmu->kind == PMU_SOFTWARE ||
        group_can_run(filling->set, group, filling->target))
      return 0;
    shrink_group(group, 0);
    limit = last_unit;
  }
}

static const char *name_of_counter(const struct set *set, const struct counter *counter) {
  for (unsigned v = 0; v < set->value_count; v++)
    for (size_t i = 0; i < set->values[v].event->encoding_count; i++)
      if (!set->values[v].event->error && &set->counters[set->values[v].counters[i]] == counter)
        return set->values[v].event->name;
  return set->values[0].event->name;
}

/* Opens the group again for another target. A thread that has ended is left out. */
static int copy_group(const struct set *set, struct group *group, struct target target) {
  int *fds = group->fds + group->target_count * group->size;
  for (unsigned i = 0; i < group->size; i++) {
    struct counter *counter = &group->counters[i];
    int fd = fds[i] = sys_perf_open(&counter->attr, target.pid, target.cpu, i ? fds[0] : -1);
    if (fd >= 0) continue;
    while (i) sys_perf_close(fds[--i]);
    if (fd == -ESRCH) return 0;
    char cause[DIAGNOSIS_SIZE];
    diagnose_open(fd, &counter->attr, group->pmu->kind == PMU_CORE, target, cause);
    return fail(fd, "cannot count \"%.200s\": %s.", name_of_counter(set, counter), cause);
  }
  group->target_count++;
  return 0;
}

static size_t encodings_on(const struct set *set, const struct pmu *pmu) {
  size_t count = 0;
  for (unsigned v = 0; v < set->value_count; v++)
    for (size_t i = 0; i < set->values[v].event->encoding_count; i++)
      count += set->values[v].event->encodings[i].pmu == pmu;
  return count;
}

static int open_next_group(struct set *set, const struct pmu *pmu, const struct targets *targets,
                           bool pinned, unsigned *next) {
  struct group *group = &set->groups[set->group_count];
  *group = (struct group){.pmu = pmu,
                          .counters = set->counters + set->counter_count,
                          .word = set->word_count,
                          .fds = calloc(encodings_on(set, pmu) * targets->count + 1, sizeof(int)),
                          .target_count = 1};
  if (!group->fds) return fail_no_memory();
  unsigned first = *next;
  size_t target = 0;
  int error = -ESRCH;
  while (error == -ESRCH && target < targets->count) {
    shrink_group(group, 0);
    *next = first;
    error = fill_group(&(struct filling){set, group, targets->items[target++], pinned, NULL}, next);
  }
  while (!error && group->size && target < targets->count)
    error = copy_group(set, group, targets->items[target++]);
  if (error || !group->size) {
    group_close(group);
    return error;
  }
  for (unsigned i = 0; i < group->size; i++) {
    group->counters[i].word = group->word + WORD_COUNTS + i;
    group->has_rusage |= group->counters[i].from_rusage;
  }
  set->group_count++;
  set->counter_count += group->size;
  set->word_count += WORD_COUNTS + group->size;
  return 0;
}

int open_groups(struct set *set, const struct pmu *pmu, const struct targets *targets) {
  int error = 0;
  /* Pinned groups come first, so that the others are sized for the counters that those leave. */
  for (int pinned = 1; pinned >= 0; pinned--)
    for (unsigned next = 0; next < set->value_count && !error;)
      error = open_next_group(set, pmu, targets, pinned, &next);
  return error;
}
