#include "counters/ledger.h"

#include <unistd.h>

#include "counters/group.h"
#include "kernel/host.h"

/* Perf leaves out part of each context switch, and the end of each process. Each of these is
 * several times what a virtual machine needs. */
enum { MARGIN_NS = 10000000, SWITCH_NS = 20000, FAULT_NS = 4000, DRIFT_PARTS = 1000 };

void ledger_open(struct counter_set *set) {
  const struct tare_options *options = &set->options;
  if (options->scope == TARE_SCOPE_THREAD || options->scope == TARE_SCOPE_CPU) return;
  set->ledger.thread = options->pid ? options->pid : host_thread_id();
  if (!(options->flags & TARE_WITH_CHILDREN)) return;
  set->ledger.follows_children = options->scope == TARE_SCOPE_INHERIT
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
static bool take_usage(struct ledger *ledger, struct cpu_usage *usage) {
  if (!usage_of_thread(ledger->thread, usage)) return false;
  if (!ledger->has_children) return true;
  struct cpu_usage all = *usage;
  ledger->has_children = usage_add_children(&all) && !usage_has_waited_for(&ledger->earlier);
  if (ledger->has_children)
    *usage = all;
  else
    ledger->base = ledger->own_base;
  return true;
}

/* The two times are taken in one order here and in the other below, so a delay between them never
 * looks like a loss. */
static void take_base(struct counter_set *set) {
  struct ledger *ledger = &set->ledger;
  ledger->has_children = ledger->follows_children && usage_list_children(&ledger->earlier);
  ledger->base_may_lag = ledger->thread != host_thread_id();
  ledger->known_ns = 0;
  ledger->base_enabled_ns = enabled_ns(set);
  bool awaits_exec = set->options.flags & TARE_START_ON_EXEC && !ledger->base_enabled_ns;
  ledger->has_base = !awaits_exec && usage_of_thread(ledger->thread, &ledger->own_base);
  ledger->base = ledger->own_base;
  ledger->has_children = ledger->has_children && usage_add_children(&ledger->base);
}

void ledger_begin(struct counter_set *set) {
  if (set->ledger.thread) take_base(set);
}

/* Freeing a process's memory takes about as long as it took to fork or fill it. That is system
 * time, but the kernel books as user time all of a process that no tick has seen. */
static int64_t time_for_exits(const struct cpu_usage *from, const struct cpu_usage *to,
                              int64_t counted_ns) {
  int64_t ns = 2 * (to->system_ns - from->system_ns) + FAULT_NS * (to->faults - from->faults);
  return ns < 3 * counted_ns ? ns : 3 * counted_ns;
}

bool ledger_is_short(struct counter_set *set) {
  struct ledger *ledger = &set->ledger;
  if (!ledger->thread) return false;
  if (!ledger->has_base) {
    take_base(set);
    return false;
  }
  struct cpu_usage now;
  int64_t counted_ns = take_usage(ledger, &now) ? enabled_ns(set) : 0;
  if (!counted_ns) return false;
  counted_ns -= ledger->base_enabled_ns;
  int64_t missing_ns = now.cpu_ns - ledger->base.cpu_ns - counted_ns - MARGIN_NS -
                       counted_ns / DRIFT_PARTS -
                       SWITCH_NS * (now.switches - ledger->base.switches) -
                       time_for_exits(&ledger->base, &now, counted_ns);
  if (missing_ns > ledger->known_ns && ledger->base_may_lag) missing_ns -= usage_longest_lag_ns();
  /* The memory that an ending thread frees may have been filled before the start. */
  if (missing_ns <= ledger->known_ns || usage_thread_is_ending(ledger->thread)) return false;
  ledger->known_ns = missing_ns;
  return true;
}
