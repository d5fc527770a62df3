#include "counters/scope.h"

#include <errno.h>
#include <fcntl.h>

#include "counters/group.h"
#include "counters/grouping.h"
#include "counters/reference_clock.h"
#include "support/error.h"

enum { PROCESS_ATTEMPTS = 50 };

int scope_check(const struct tare_options *options) {
  int scope = options->scope;
  bool takes_pid = scope == TARE_SCOPE_PROCESS || scope == TARE_SCOPE_TASK;
  if (scope < TARE_SCOPE_THREAD || scope > TARE_SCOPE_CPU)
    return fail(-EINVAL, "%d is not a scope. Use one of TARE_SCOPE_*.", scope);
  if (options->pid < 0 || (scope == TARE_SCOPE_TASK && !options->pid))
    return fail(-EINVAL, "%d is not the id of a process or thread.", options->pid);
  bool in_cgroup = options->flags & TARE_IN_CGROUP;
  if (scope != TARE_SCOPE_CPU && options->flags & (TARE_IN_CGROUP | TARE_ONLY_THESE_SOCKETS))
    return fail(-EINVAL, "TARE_IN_CGROUP and TARE_ONLY_THESE_SOCKETS need TARE_SCOPE_CPU.");
  if (!takes_pid && ((options->pid && !in_cgroup) || options->flags & TARE_START_ON_EXEC))
    return fail(-EINVAL,
                "a pid and TARE_START_ON_EXEC need TARE_SCOPE_PROCESS or TARE_SCOPE_TASK.");
  if (in_cgroup && fcntl(options->pid, F_GETFD) < 0)
    return fail(-EBADF, "%d is not an open descriptor of a cgroup's directory.", options->pid);
  if (scope != TARE_SCOPE_THREAD && options->flags & TARE_NET)
    return fail(-EINVAL,
                "TARE_NET needs TARE_SCOPE_THREAD. In other scopes, what is counted during a call "
                "is not that call's work alone.");
  if (scope != TARE_SCOPE_CPU && options->cpus)
    return fail(-EINVAL, "a list of CPUs needs TARE_SCOPE_CPU.");
  if (options->flags & TARE_WITH_CHILDREN && scope != TARE_SCOPE_INHERIT && !takes_pid)
    return fail(
        -EINVAL,
        "TARE_WITH_CHILDREN needs TARE_SCOPE_INHERIT, TARE_SCOPE_PROCESS or TARE_SCOPE_TASK.");
  if (options->flags & TARE_NO_INHERIT &&
      (scope != TARE_SCOPE_PROCESS || options->flags & TARE_WITH_CHILDREN))
    return fail(-EINVAL, "TARE_NO_INHERIT needs TARE_SCOPE_PROCESS, without TARE_WITH_CHILDREN.");
  return 0;
}

static int add_chosen_cpus(struct targets *targets, const char *list) {
  struct targets online = {0};
  int error = targets_add_cpus(targets, list);
  if (!error && list) error = targets_add_cpus(&online, NULL);
  for (size_t i = 0; i < targets->count && list && !error; i++)
    if (!targets_contain(&online, targets->items[i]))
      error = fail(-ENODEV, "CPU %d is absent or offline. Leave it out of the list.",
                   targets->items[i].cpu);
  targets_free(&online);
  return error;
}

static int find_targets(const struct tare_options *options, struct targets *targets) {
  if (options->scope == TARE_SCOPE_PROCESS) return targets_add_threads(targets, options->pid);
  if (options->scope == TARE_SCOPE_CPU) return add_chosen_cpus(targets, options->cpus);
  return targets_add(targets, (struct target){options->pid, -1});
}

static bool appears_earlier(const struct counter_set *set, unsigned value, size_t encoding) {
  const struct pmu *pmu = set->values[value].event->encodings[encoding].pmu;
  for (unsigned v = 0; v <= value; v++) {
    const struct event *event = set->values[v].event;
    for (size_t i = 0; i < (v < value ? event->encoding_count : encoding); i++)
      if (event->encodings[i].pmu == pmu) return true;
  }
  return false;
}

static int add_cpus_of_pmu(struct targets *own, const struct pmu *pmu,
                           const struct targets *among) {
  int error = pmu->cpus && *pmu->cpus ? targets_add_cpus(own, pmu->cpus) : 0;
  size_t kept = 0;
  for (size_t i = 0; i < own->count; i++)
    if (!among || targets_contain(among, own->items[i])) own->items[kept++] = own->items[i];
  own->count = kept;
  return error;
}

/* A system-wide PMU opens on its own CPUs. In the CPU scope, a type of core opens on those of the
 * chosen CPUs that it has, which may be none. */
static int open_pmu(struct counter_set *set, const struct pmu *pmu, const struct targets *targets) {
  const struct tare_options *options = &set->options;
  bool by_cpu = pmu->system_wide
                    ? options->flags & TARE_ONLY_THESE_SOCKETS
                    : pmu->cpus && pmu->kind == PMU_CORE && options->scope == TARE_SCOPE_CPU;
  bool in_cgroup = options->flags & TARE_IN_CGROUP;
  if (!pmu->system_wide && !by_cpu && !in_cgroup) return open_groups(set, pmu, targets);
  struct targets own = {0};
  int error = pmu->system_wide || by_cpu ? add_cpus_of_pmu(&own, pmu, by_cpu ? targets : NULL)
                                         : targets_add_cpus(&own, options->cpus);
  for (size_t i = 0; i < own.count && in_cgroup; i++)
    own.items[i].pid = pid_of_cgroup(options->pid);
  if (!error && own.count) error = open_groups(set, pmu, &own);
  targets_free(&own);
  return error;
}

static int refuse_if_system_wide(struct event *event) {
  for (size_t i = 0; i < event->encoding_count; i++)
    if (event->encodings[i].pmu->system_wide)
      return event_refuse(event, -EOPNOTSUPP,
                          "its PMU counts for whole sockets, and cannot tell one cgroup from "
                          "another. Count it without a cgroup");
  return 0;
}

static int refuse_if_unplaced(const struct value *value) {
  bool has_core = false, lacks_core = false, lacks_other = false;
  for (size_t i = 0; i < value->event->encoding_count; i++) {
    bool on_core = value->event->encodings[i].pmu->kind == PMU_CORE;
    bool placed = value->counters[i] != NO_COUNTER;
    has_core |= on_core && placed;
    lacks_core |= on_core && !placed;
    lacks_other |= !on_core && !placed;
  }
  if (value->event->error || (!lacks_other && (has_core || !lacks_core))) return 0;
  return event_refuse(
      value->event, -ENODEV,
      "its PMU serves none of the CPUs that are counted. `tare doctor` shows each PMU's CPUs");
}

static int open_every_pmu(struct counter_set *set, const struct targets *targets) {
  int error = 0;
  for (unsigned v = 0; v < set->value_count; v++)
    for (size_t i = 0; i < set->values[v].event->encoding_count; i++)
      set->values[v].counters[i] = NO_COUNTER;
  for (unsigned v = 0; v < set->value_count && !error && set->options.flags & TARE_IN_CGROUP; v++)
    error = refuse_if_system_wide(set->values[v].event);
  for (unsigned v = 0; v < set->value_count; v++)
    for (size_t i = 0; i < set->values[v].event->encoding_count && !error; i++)
      if (!appears_earlier(set, v, i))
        error = open_pmu(set, set->values[v].event->encodings[i].pmu, targets);
  for (unsigned v = 0; v < set->value_count && !error; v++)
    error = refuse_if_unplaced(&set->values[v]);
  return error;
}

/* A thread that began meanwhile may have inherited the events, or some, or none. */
static int check_no_new_threads(const struct counter_set *set, const struct targets *before) {
  struct targets now = {0};
  int error = targets_add_threads(&now, set->options.pid);
  for (size_t i = 0; i < now.count && !error; i++)
    if (!targets_contain(before, now.items[i]))
      error = fail(-EAGAIN,
                   "the process starts threads faster than events can be opened on them. "
                   "Try again, or open the set before it starts them.");
  targets_free(&now);
  return error;
}

int scope_open(struct counter_set *set) {
  int error = -EAGAIN;
  for (int attempt = 0; attempt < PROCESS_ATTEMPTS && error == -EAGAIN; attempt++) {
    groups_close(set);
    set->group_count = set->counter_count = 0;
    set->word_count = FIRST_GROUP_WORD;
    struct targets targets = {0};
    error = find_targets(&set->options, &targets);
    if (!error) error = open_every_pmu(set, &targets);
    if (!error && set->options.scope != TARE_SCOPE_THREAD)
      error = reference_clock_open(set, &targets);
    if (!error && set->options.scope == TARE_SCOPE_PROCESS)
      error = check_no_new_threads(set, &targets);
    targets_free(&targets);
  }
  return error;
}
