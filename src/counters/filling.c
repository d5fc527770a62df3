/* A group is filled a unit at a time: the encodings of one name, or of all in a pair of braces. */
#include "counters/filling.h"

#include <errno.h>

#include "counters/group.h"
#include "counters/group_fit.h"
#include "counters/paths.h"
#include "kernel/diagnosis.h"
#include "support/error.h"

enum { UNIT_ADDED, UNIT_ABSENT, GROUP_IS_FULL, UNIT_LOOSENED };

static bool stops_every_event(int error) {
  return error == -EMFILE || error == -ENFILE || error == -ENOMEM || error == -ESRCH;
}

static bool may_mean_full(int error) {
  return error == -EINVAL || error == -ENOSPC || error == -E2BIG;
}

/* Such a set is grouped as if none of its events were pinned, and each group is. */
static bool is_pinned_whole(const struct filling *filling) {
  return filling->set->options.flags & TARE_PINNED && filling->group->pmu->kind != PMU_SOFTWARE;
}

static bool is_inherited(const struct tare_options *options) {
  if (options->scope == TARE_SCOPE_PROCESS) return !(options->flags & TARE_NO_INHERIT);
  return options->scope == TARE_SCOPE_INHERIT || options->flags & TARE_WITH_CHILDREN;
}

static struct perf_event_attr attr_for(const struct filling *filling,
                                       const struct encoding *encoding) {
  const struct tare_options *options = &filling->set->options;
  bool leads = filling->group->size == 0, on_task = filling->target.pid >= 0;
  struct perf_event_attr attr = encoding_counting_attr(encoding);
  attr.read_format =
      PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attr.disabled = leads;
  attr.exclusive &= leads;
  attr.pinned = leads && (filling->pinned || is_pinned_whole(filling));
  attr.enable_on_exec = leads && on_task && options->flags & TARE_START_ON_EXEC;
  attr.inherit = on_task && is_inherited(options);
  attr.inherit_thread = attr.inherit && !(options->flags & TARE_WITH_CHILDREN);
  if (encoding->pmu->kind == PMU_CORE && !path_obstacle(filling->set, encoding->pmu))
    arch_request_user_access(&attr);
  return attr;
}

/* The shares of slots are counted in their leader's modes, whatever their own attr says. */
static bool suits_leader(const struct group *group, struct perf_event_attr attr) {
  if (!group->size) return attr.config == TOPDOWN_SLOTS;
  attr.config = TOPDOWN_SLOTS;
  return attr_counts_alike(&group->counters[0].attr, &attr);
}

static int add_counter(struct filling *filling, const struct encoding *encoding) {
  struct counter_set *set = filling->set;
  struct group *group = filling->group;
  struct counter *counter = &group->counters[group->size];
  *counter = (struct counter){.attr = attr_for(filling, encoding), .group = set->group_count};
  struct perf_event_attr *attr = &counter->attr;
  struct target target = filling->target;
  int leader = group->size ? group->fds[0] : -1;
  int fd = encoding->is_topdown && !suits_leader(group, *attr) ? -EINVAL
                                                               : target_open(target, attr, leader);
  if (fd == -EACCES && set->options.scope == TARE_SCOPE_THREAD && !attr->sample_period &&
      attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES) {
    /* This event stays at zero, but holds a place for the same count from getrusage(). */
    attr->exclude_kernel = counter->from_rusage = true;
    fd = sys_perf_open(attr, target.pid, target.cpu, leader);
  }
  if (fd < 0) {
    filling->refused = *attr;
    return fd;
  }
  if (!group->size) group->is_topdown = encoding->is_topdown;
  group->fds[group->size++] = fd;
  return 0;
}

void shrink_group(struct group *group, unsigned size) {
  while (group->size > size) sys_perf_close(group->fds[--group->size]);
}

/* A name that is listed twice gets two counters. Operands share, and so must top-down events, of
 * which the hardware has one each. */
static int place(struct filling *filling, const struct need *need) {
  struct group *group = filling->group;
  struct perf_event_attr attr = attr_for(filling, need->encoding);
  bool claims = !need->value->event->is_formula && !need->encoding->is_topdown;
  unsigned i = 0;
  while (i < group->size && ((claims && group->counters[i].is_claimed) || attr.sample_period ||
                             !attr_counts_alike(&group->counters[i].attr, &attr)))
    i++;
  int error = i == group->size ? add_counter(filling, need->encoding) : 0;
  if (error) return error;
  group->counters[i].is_claimed |= claims;
  *need->counter = filling->set->counter_count + i;
  return 0;
}

static int refuse(const struct filling *filling, const struct need *need, int error) {
  struct event *event = need->value->event;
  const struct pmu *pmu = filling->group->pmu;
  char cause[DIAGNOSIS_SIZE];
  diagnose_open(error, &filling->refused, pmu->kind == PMU_CORE, filling->target, cause);
  if (stops_every_event(error))
    return fail(error, "cannot count \"%.200s\": %s.", event->name, cause);
  if (!pmu->one_of_core_types || error != -ENOENT) return event_refuse(event, error, cause);
  return event_refuse(
      event, error,
      arena_print(&filling->set->events.names->arena, "on its %s cores, %s", pmu->name, cause));
}

/* Whether the kernel refused the last event only for the company that it was in. x86 gives the same
 * error for a full group as for some events that the CPU lacks. */
static bool was_crowded_out(const struct filling *filling, const struct need *need, int error,
                            bool follows_other_units) {
  if (!may_mean_full(error)) return false;
  if (need->encoding->is_topdown) return follows_other_units; /* it never opens alone */
  struct perf_event_attr attr = filling->refused;
  attr.disabled = 1;
  int fd = sys_perf_open(&attr, filling->target.pid, filling->target.cpu, -1);
  if (fd >= 0) sys_perf_close(fd);
  return fd >= 0 || (follows_other_units && fd != error);
}

static unsigned end_of_unit(const struct filling *filling, unsigned first) {
  const struct value *value = filling->needs[first].value;
  unsigned braces = value->event->braces, end = first + 1;
  while (end < filling->need_count && !value->is_loose &&
         (braces ? filling->needs[end].value->event->braces == braces
                 : filling->needs[end].value == value))
    end++;
  return end;
}

static bool is_held_by_braces(const struct filling *filling, unsigned first) {
  for (unsigned n = first, end = end_of_unit(filling, first); n < end; n++)
    if (filling->needs[n].value->event->is_weak) return false;
  return filling->needs[first].value->event->braces;
}

/* Weak braces give way. A formula whose operands cannot run together is estimated from groups that
 * take turns. */
static bool loosen(const struct filling *filling, unsigned first) {
  struct value *value = filling->needs[first].value;
  unsigned end = end_of_unit(filling, first);
  if (is_held_by_braces(filling, first) || end == first + 1) return false;
  if (!value->event->braces) return value->is_loose = true;
  for (unsigned n = first; n < end; n++) filling->needs[n].value->event->braces = 0;
  return true;
}

static int refuse_as_too_large(const struct filling *filling, unsigned first, unsigned end) {
  int error = 0;
  for (const struct need *need = filling->needs + first; need < filling->needs + end && !error;
       need++)
    if (!need->value->event->error)
      error = event_refuse(need->value->event, -ENOSPC,
                           "its group has more events than the PMU has counters for. Put fewer "
                           "events in the braces");
  return error ? error : UNIT_ABSENT;
}

struct unit {
  bool is_wanted, is_pinned, is_exclusive;
  const struct need *topdown; /* the first such need */
};

static struct unit survey_unit(const struct filling *filling, unsigned first, unsigned end) {
  struct unit unit = {0};
  for (const struct need *need = filling->needs + first; need < filling->needs + end; need++) {
    if (need->value->event->error) continue;
    if (!unit.is_wanted) unit.is_exclusive = need->encoding->attr.exclusive;
    unit.is_wanted = true;
    unit.is_pinned |= need->encoding->attr.pinned && !is_pinned_whole(filling);
    if (need->encoding->is_topdown && !unit.topdown) unit.topdown = need;
  }
  return unit;
}

/* Returns 0, with the group still empty if the kernel refuses the leader, or fail(). */
static int lead_with_slots(struct filling *filling, const struct need *need) {
  struct encoding slots = *need->encoding;
  slots.attr.config = TOPDOWN_SLOTS;
  int error = add_counter(filling, &slots);
  return error ? refuse(filling, need, error) : 0;
}

/* Returns one of the outcomes, or fail(). */
static int add_unit(struct filling *filling, unsigned first, unsigned end) {
  struct group *group = filling->group;
  unsigned size_before = group->size, size_before_value = 0;
  struct unit unit = survey_unit(filling, first, end);
  if (!unit.is_wanted || unit.is_pinned != filling->pinned) return UNIT_ABSENT;
  /* Pinning is a property of the whole group, which then runs or fails as one. So is :e. */
  if (size_before && (filling->pinned || unit.is_exclusive || group->counters[0].attr.exclusive ||
                      (unit.topdown && !group->is_topdown)))
    return GROUP_IS_FULL;
  int error = unit.topdown && !size_before ? lead_with_slots(filling, unit.topdown) : 0;
  bool added = false;
  for (unsigned n = first; n < end && !error; n++) {
    const struct need *need = &filling->needs[n];
    if (n == first || need->value != need[-1].value) size_before_value = group->size;
    if (need->value->event->error) continue;
    error = place(filling, need);
    if (was_crowded_out(filling, need, error, size_before > 0)) {
      shrink_group(group, size_before);
      if (size_before) return GROUP_IS_FULL;
      return loosen(filling, first) ? UNIT_LOOSENED : refuse_as_too_large(filling, first, end);
    }
    if (error) {
      shrink_group(group, size_before_value);
      error = refuse(filling, need, error);
    }
  }
  for (unsigned n = first; n < end; n++) added |= !filling->needs[n].value->event->error;
  if (!added) shrink_group(group, size_before);
  if (error) return error;
  return group->size > size_before ? UNIT_ADDED : UNIT_ABSENT;
}

int fill_group(struct filling *filling, unsigned *next) {
  struct group *group = filling->group;
  unsigned first = *next, limit = filling->need_count;
  for (;;) {
    unsigned units = 0, last_unit = first;
    for (*next = first; *next < limit;) {
      int outcome = add_unit(filling, *next, end_of_unit(filling, *next));
      if (outcome < 0) return outcome;
      if (outcome == GROUP_IS_FULL) break;
      if (outcome == UNIT_ADDED) units++, last_unit = *next;
      if (outcome != UNIT_LOOSENED) *next = end_of_unit(filling, *next);
    }
    /* One event, or one pair of braces, cannot be split. It stays, to run when the PMU has room. */
    bool divisible = units > 1 || (group->size > 1 && !filling->pinned && !group->is_topdown &&
                                   !is_held_by_braces(filling, last_unit));
    if (!divisible || group->pmu->kind == PMU_SOFTWARE ||
        group_can_run(filling->set, group, filling->target))
      return 0;
    if (units > 1)
      limit = last_unit;
    else if (!loosen(filling, last_unit))
      return 0;
    shrink_group(group, 0);
  }
}
