/* A set's beginning and end. */
#include "counters/open.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "counters/breaks.h"
#include "counters/exec_check.h"
#include "counters/fast_reads.h"
#include "counters/form.h"
#include "counters/gate.h"
#include "counters/group.h"
#include "counters/memory.h"
#include "counters/net.h"
#include "counters/overflow.h"
#include "counters/paths.h"
#include "counters/scope.h"
#include "counters/state.h"
#include "counters/thread.h"
#include "events/lists/list.h"
#include "events/lists/metric_operands.h"
#include "events/lists/stuck_events.h"
#include "kernel/host.h"
#include "support/error.h"
#include "support/sized.h"
#include "support/text.h"

enum { KNOWN_FLAGS = (TARE_IGNORE_ERRATA << 1) - 1, SNAPSHOTS = 4 };

static int take_options(struct tare_options *options, const struct tare_options *given) {
  int error = sized_copy_in(options, sizeof *options, given, "tare_options");
  if (error) return error;
  if (options->flags & ~(uint64_t)KNOWN_FLAGS)
    return fail(-EINVAL, "the flags %#llx are unknown to this libtare. Use a newer one.",
                (unsigned long long)(options->flags & ~(uint64_t)KNOWN_FLAGS));
  if (options->flags & TARE_PINNED) options->flags |= TARE_NO_MULTIPLEXING;
  const char *stop = secure_getenv("TARE_STOP");
  if (stop && text_is_word(stop, "disable"))
    options->flags |= TARE_NO_PARKING;
  else if (stop && !text_is_word(stop, "park") && !text_is_word(stop, ""))
    return fail(-EINVAL, "TARE_STOP is \"%.40s\". Set it to park or disable.", stop);
  return scope_check(options);
}

/* A top-down event may need a leader beside it. */
static size_t most_counters(const struct event_list *list) {
  size_t count = 1;
  for (const struct event *event = list->events; event < list->events + list->count; event++)
    for (size_t i = 0; i < event->encoding_count; i++) count += 1 + event->encodings[i].is_topdown;
  return count;
}

static void *take(struct counter_set *set, size_t count, size_t size) {
  return arena_take(&set->events.names->arena, count * size);
}

static int allocate_values(struct counter_set *set) {
  size_t most = most_counters(&set->events);
  set->values = take(set, set->events.count, sizeof *set->values);
  set->counters = take(set, most, sizeof *set->counters);
  set->groups = take(set, most, sizeof *set->groups);
  unsigned *counters = take(set, most, sizeof *counters);
  if (!set->values || !set->counters || !set->groups || !counters) return fail_no_memory();
  for (size_t v = 0; v < set->events.count; v++) {
    struct event *event = &set->events.events[v];
    if (set->options.flags & TARE_IGNORE_ERRATA) event->doubt = NULL;
    set->values[set->value_count++] = (struct value){event, .counters = counters};
    counters += event->encoding_count;
    for (size_t i = 0; i < event->encoding_count; i++)
      set->uses_hardware |= event->encodings[i].pmu->kind == PMU_CORE;
  }
  return 0;
}

static int allocate_snapshots(struct counter_set *set) {
  size_t count = set->word_count;
  uint64_t *words = take(set, SNAPSHOTS * count, sizeof *words);
  if (!words) return fail_no_memory();
  /* Touched now, or the set would count its own page faults. */
  explicit_bzero(words, SNAPSHOTS * count * sizeof *words);
  set->base = words;
  set->scratch = words + count;
  set->end = words + 2 * count;
  set->cache.snapshot = words + 3 * count;
  return 0;
}

static int fail_for(const struct event *event) {
  return fail(event->error, "cannot count \"%.200s\": %s.", event->name, event->cause);
}

static int check_names(const struct event_list *events, uint64_t flags) {
  for (size_t i = 0; i < events->count && !(flags & TARE_ALLOW_MISSING); i++)
    if (events->events[i].unknown) return fail_for(&events->events[i]);
  return 0;
}

/* Returns what tare_open() does about events that did not open. */
static int judge_missing(const struct counter_set *set) {
  size_t missing = 0;
  int first_error = 0;
  for (unsigned v = 0; v < set->value_count; v++)
    if (set->values[v].event->error && missing++ == 0) first_error = fail_for(set->values[v].event);
  if (!missing) return 0;
  uint64_t flags = set->options.flags;
  bool fails =
      flags & TARE_REQUIRE_ALL || (missing == set->value_count && !(flags & TARE_ALLOW_MISSING));
  return fails ? first_error : TARE_SOME_NOT_COUNTED;
}

static bool compete(const struct counter_set *set, const struct group *a, const struct group *b) {
  if (!(set->options.flags & TARE_PINNED)) return groups_take_turns(a, b);
  return a->pmu == b->pmu && a->counters[0].attr.pinned && !a->is_topdown && !b->is_topdown;
}

static int fail_too_few_counters(const struct counter_set *set, const struct pmu *pmu) {
  bool has_watchdog = pmu->kind == PMU_CORE && host_setting("nmi_watchdog", 0) > 0;
  return fail(
      -ENOSPC,
      "cannot count these %u events at once: there are too few counters. Count fewer, or "
      "allow multiplexing.%s",
      set->value_count,
      has_watchdog ? " The NMI watchdog holds one, which kernel.nmi_watchdog=0 frees." : "");
}

/* Events go into a second group on one PMU only when they do not fit beside the first. */
static int check_no_multiplexing(const struct counter_set *set) {
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++)
    for (const struct group *earlier = set->groups; earlier < group; earlier++)
      if (compete(set, earlier, group)) return fail_too_few_counters(set, group->pmu);
  return 0;
}

static bool has_core_group(const struct counter_set *set) {
  for (unsigned g = 0; g < set->group_count; g++)
    if (set->groups[g].pmu->kind == PMU_CORE) return true;
  return false;
}

static int refuse_silent_events(struct counter_set *set) {
  int error = 0;
  for (unsigned v = 0; v < set->value_count && !error; v++)
    if (event_stays_at_zero(set->values[v].event))
      error = event_refuse(set->values[v].event, -EOPNOTSUPP, stays_at_zero_cause);
  return error;
}

static int build(struct counter_set *set, const struct tare_overflow_options *overflow) {
  if (overflow && set->options.flags & TARE_NET)
    return fail(-EINVAL, "a set with overflow cannot have TARE_NET, as its handler's work varies.");
  int error = overflow ? overflow_prepare(set, overflow) : 0;
  if (!error) error = allocate_values(set);
  if (error) return error;
  if (set->uses_hardware) thread_unpark(); /* the tests of fit need the hardware */
  error = refuse_silent_events(set);
  if (!error) error = scope_open(set);
  set->options.cpus = NULL; /* the caller's string need not last */
  if (!error && set->options.flags & TARE_NO_MULTIPLEXING) error = check_no_multiplexing(set);
  int result = error ? error : judge_missing(set);
  if (result < 0) return result;
  set->uses_hardware = has_core_group(set);
  hot_of(set)->fenced = set->options.flags & TARE_FENCED;
  if (set->options.flags & TARE_START_ON_EXEC) state_change(set, SET_AWAITS_EXEC);
  error = allocate_snapshots(set);
  if (!error) error = form_compile(set);
  if (!error && set->options.scope == TARE_SCOPE_THREAD) error = thread_adopt(set);
  if (!error && set->options.flags & TARE_NET) error = net_open(set);
  if (!error) error = exec_check_open(set);
  if (!error) error = paths_choose(set);
  if (!error && overflow) error = overflow_arm(set, overflow);
  if (!error) breaks_open(set);
  return error ? error : result;
}

static bool has_ratio(const struct event_list *list) {
  for (size_t i = 0; i < list->count; i++)
    if (!list->events[i].error && !list->events[i].program.additive) return true;
  return false;
}

static int open_list(struct tare_set **handle, const char *events,
                     const struct tare_options *options,
                     const struct tare_overflow_options *overflow, bool with_operands) {
  ticks_init();
  struct event_list list = {0};
  struct counter_set *set = NULL;
  int result = event_list_parse(&list, events, options->flags & TARE_WITH_KERNEL);
  if (!result && with_operands && has_ratio(&list)) result = event_list_add_operands(&list);
  if (!result) result = check_names(&list, options->flags);
  if (!result) result = memory_take(most_counters(&list), &set);
  if (!set) {
    event_list_free(&list);
    return result;
  }
  set->options = *options;
  set->exec_check = -1;
  set->choose_reader = fast_reader_for;
  set->events = list;
  result = build(set, overflow);
  if (result < 0)
    tare_close(hot_of(set));
  else
    *handle = hot_of(set);
  return result;
}

int set_open(struct tare_set **handle, const char *events, const struct tare_options *options,
             const struct tare_overflow_options *overflow) {
  return open_list(handle, events, options, overflow, false);
}

int set_open_with_operands(struct tare_set **handle, const char *events,
                           const struct tare_options *given) {
  struct tare_options options;
  int error = take_options(&options, given);
  return error ? error : open_list(handle, events, &options, NULL, true);
}

static int open_set(struct tare_set **handle, const char *events, const struct tare_options *given,
                    const struct tare_overflow_options *overflow) {
  if (!handle)
    return fail(-EINVAL, "tare_open() needs the address of a pointer to put the set in.");
  *handle = NULL;
  struct tare_options options;
  int error = take_options(&options, given);
  return error ? error : set_open(handle, events, &options, overflow);
}

int tare_open(struct tare_set **set, const char *events, const struct tare_options *options) {
  return open_set(set, events, options, NULL);
}

int tare_open_with_overflow(struct tare_set **set, const char *events,
                            const struct tare_options *options,
                            const struct tare_overflow_options *overflow) {
  struct tare_overflow_options ours;
  if (set) *set = NULL;
  int error = sized_copy_in(&ours, sizeof ours, overflow, "tare_overflow_options");
  return error ? error : open_set(set, events, options, &ours);
}

int tare_close(struct tare_set *hot) {
  if (!hot) return 0;
  struct counter_set *set = set_of(hot);
  enum set_state state = state_of(set);
  thread_disown(set);
  if (set->overflow) overflow_close(set);
  /* A forked child's descriptors control the parent's events, and would keep them counting. */
  if (state == SET_FORKED) groups_forget_pages(set);
  if (state != SET_FORKED) gate_close(set);
  if (state_is_enabled(state_of(set))) state_disable(set, SET_STOPPED);
  groups_close(set);
  exec_check_close(set);
  breaks_close(set);
  event_list_free(&set->events);
  memory_give_back(set);
  return 0;
}
