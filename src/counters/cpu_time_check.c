#include "counters/cpu_time_check.h"

#include <unistd.h>

#include "counters/group.h"
#include "kernel/host.h"

/* Perf leaves out part of each context switch, and the end of each process. Each of these is
 * several times what a virtual machine needs. */
enum { MARGIN_NS = 10000000, SWITCH_NS = 20000, FAULT_NS = 4000, DRIFT_PARTS = 1000 };

void cpu_time_check_open(struct counter_set *set) {
  const struct tare_options *options = &set->options;
  if (options->scope == TARE_SCOPE_THREAD || options->scope == TARE_SCOPE_CPU) return;
  set->cpu_time_check.thread = options->pid ? options->pid : host_thread_id();
  if (!(options->flags & TARE_WITH_CHILDREN)) return;
  set->cpu_time_check.follows_children = options->scope == TARE_SCOPE_INHERIT
                                             ? usage_is_sole_thread()
                                             : !options->pid || options->pid == getpid();
}

/* 0 if the set has not counted yet, or cannot tell. */
static int64_t enabled_ns(const struct counter_set *set) {
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++) {
    if (!group->target_count || group->pmu->system_wide) continue;
    uint64_t words[WORD_COUNTS + group->size];
    if (group_read_descriptors(set, group, words) == 0 && words[WORD_HEALTH] != HEALTH_EVICTED)
      return (int64_t)words[WORD_ENABLED];
  }
  return 0;
}

/* An earlier child's whole time comes in when it is waited for. From then on, the set is held to
 * the thread's time alone. */
static bool take_usage(struct cpu_time_check *check, struct cpu_usage *usage) {
  if (!usage_of_thread(check->thread, usage)) return false;
  if (!check->has_children) return true;
  struct cpu_usage all = *usage;
  check->has_children = usage_add_children(&all) && !usage_has_waited_for(&check->earlier);
  if (check->has_children)
    *usage = all;
  else
    check->base = check->own_base;
  return true;
}

/* The two times are taken in one order here and in the other below, so a delay between them never
 * looks like a loss. */
static void take_base(struct counter_set *set) {
  struct cpu_time_check *check = &set->cpu_time_check;
  check->has_children = check->follows_children && usage_list_children(&check->earlier);
  check->base_may_lag = check->thread != host_thread_id();
  check->known_ns = 0;
  check->base_enabled_ns = enabled_ns(set);
  bool awaits_exec = set->options.flags & TARE_START_ON_EXEC && !check->base_enabled_ns;
  check->has_base = !awaits_exec && usage_of_thread(check->thread, &check->own_base);
  check->base = check->own_base;
  check->has_children = check->has_children && usage_add_children(&check->base);
}

void cpu_time_check_begin(struct counter_set *set) {
  if (set->cpu_time_check.thread) take_base(set);
}

/* Freeing a process's memory takes about as long as it took to fork or fill it. That is system
 * time, but the kernel books as user time all of a process that no tick has seen. */
static int64_t time_for_exits(const struct cpu_usage *from, const struct cpu_usage *to,
                              int64_t counted_ns) {
  int64_t ns = 2 * (to->system_ns - from->system_ns) + FAULT_NS * (to->faults - from->faults);
  return ns < 3 * counted_ns ? ns : 3 * counted_ns;
}

bool cpu_time_check_finds_loss(struct counter_set *set) {
  struct cpu_time_check *check = &set->cpu_time_check;
  if (!check->thread) return false;
  if (!check->has_base) {
    take_base(set);
    return false;
  }
  struct cpu_usage now;
  int64_t counted_ns = take_usage(check, &now) ? enabled_ns(set) : 0;
  if (!counted_ns) return false;
  counted_ns -= check->base_enabled_ns;
  int64_t missing_ns = now.cpu_ns - check->base.cpu_ns - counted_ns - MARGIN_NS -
                       counted_ns / DRIFT_PARTS -
                       SWITCH_NS * (now.switches - check->base.switches) -
                       time_for_exits(&check->base, &now, counted_ns);
  if (missing_ns > check->known_ns && check->base_may_lag) missing_ns -= usage_longest_lag_ns();
  /* The memory that an ending thread frees may have been filled before the start. */
  if (missing_ns <= check->known_ns || usage_thread_is_ending(check->thread)) return false;
  check->known_ns = missing_ns;
  return true;
}
