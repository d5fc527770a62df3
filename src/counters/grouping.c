#include "counters/grouping.h"

#include <errno.h>
#include <stdlib.h>

#include "counters/filling.h"
#include "counters/group.h"
#include "kernel/diagnosis.h"
#include "support/error.h"

static const char *name_of_counter(const struct counter_set *set, const struct counter *counter) {
  for (unsigned v = 0; v < set->value_count; v++)
    for (size_t i = 0; i < set->values[v].event->encoding_count; i++)
      if (!set->values[v].event->error && set->values[v].counters[i] == counter - set->counters)
        return set->values[v].event->name;
  return set->values[0].event->name;
}

/* Opens the group again for another target. A thread that has ended is left out. */
static int copy_group(const struct counter_set *set, struct group *group, struct target target) {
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

static struct group *begin_group(struct counter_set *set, const struct pmu *pmu) {
  struct group *group = &set->groups[set->group_count];
  *group = (struct group){
      .pmu = pmu, .counters = set->counters + set->counter_count, .word = set->word_count};
  return group;
}

static const struct count_source *source_of(const struct group *group) {
  static const struct count_source *const by_kind[] = {[PMU_CORE] = &source_hardware,
                                                       [PMU_SOFTWARE] = &source_software,
                                                       [PMU_OTHER] = &source_kernel,
                                                       [PMU_WALL_CLOCK] = &source_wall_clock};
  for (unsigned i = 0; i < group->size; i++)
    if (group->counters[i].from_rusage) return &source_rusage;
  return by_kind[group->pmu->kind];
}

static void keep_group(struct counter_set *set, struct group *group) {
  for (unsigned i = 0; i < group->size; i++)
    group->counters[i].word = group->word + WORD_COUNTS + i;
  group->source = source_of(group);
  set->group_count++;
  set->counter_count += group->size;
  set->word_count += WORD_COUNTS + group->size;
}

static int open_next_group(struct filling *filling, const struct targets *targets, unsigned *next) {
  struct counter_set *set = filling->set;
  struct group *group = filling->group = begin_group(set, filling->needs->encoding->pmu);
  group->fds = calloc((filling->need_count + 1) * targets->count, sizeof(int)); /* and a leader */
  if (!group->fds) return fail_no_memory();
  group->target_count = 1;
  unsigned first = *next;
  size_t target = 0;
  int error = -ESRCH;
  while (error == -ESRCH && target < targets->count) {
    shrink_group(group, 0);
    *next = first;
    filling->target = targets->items[target++];
    error = fill_group(filling, next);
  }
  while (!error && group->size && target < targets->count)
    error = copy_group(set, group, targets->items[target++]);
  if (error || !group->size)
    group_close(group);
  else
    keep_group(set, group);
  return error;
}

/* A group with no descriptors, whose one count is the elapsed time. */
static void add_wall_clock(const struct filling *filling) {
  struct counter_set *set = filling->set;
  struct group *group = begin_group(set, &pmu_wall_clock);
  group->counters[group->size++] = (struct counter){.group = set->group_count};
  for (unsigned n = 0; n < filling->need_count; n++)
    *filling->needs[n].counter = set->counter_count;
  keep_group(set, group);
}

/* Fills `needs` unless it is NULL, and returns their number. */
static unsigned find_needs(const struct counter_set *set, const struct pmu *pmu,
                           struct need *needs) {
  unsigned count = 0;
  for (struct value *value = set->values; value < set->values + set->value_count; value++) {
    for (size_t i = 0; i < value->event->encoding_count; i++) {
      if (value->event->encodings[i].pmu != pmu) continue;
      if (needs)
        needs[count] = (struct need){value, &value->event->encodings[i], &value->counters[i]};
      count++;
    }
  }
  return count;
}

int open_groups(struct counter_set *set, const struct pmu *pmu, const struct targets *targets) {
  struct need *needs = calloc(find_needs(set, pmu, NULL) + 1, sizeof *needs);
  if (!needs) return fail_no_memory();
  struct filling filling = {.set = set, .needs = needs, .need_count = find_needs(set, pmu, needs)};
  int error = 0;
  if (pmu->kind == PMU_WALL_CLOCK) add_wall_clock(&filling);
  /* Pinned groups come first, so that the others are sized for the counters that those leave. */
  for (int pinned = 1; pinned >= 0 && pmu->kind != PMU_WALL_CLOCK; pinned--) {
    filling.pinned = pinned;
    for (unsigned next = 0; next < filling.need_count && !error;)
      error = open_next_group(&filling, targets, &next);
  }
  free(needs);
  return error;
}
