#include "counters/general.h"

#include <errno.h>
#include <string.h>

#include "counters/access.h"
#include "counters/breaks.h"
#include "counters/net_bracket.h"
#include "counters/overflow.h"
#include "counters/source_hardware.h"
#include "support/error.h"

static int fail_not_started(const struct counter_set *set, const char *action) {
  return fail(-EINVAL,
              "cannot %s the set of \"%.80s\": it is not started. Call tare_start() first.", action,
              set->events.events[0].name);
}

static int fail_no_values(const char *action) {
  return fail(-EINVAL, "cannot %s into a null array. Pass an int64_t for each event.", action);
}

static int enable(struct counter_set *set) {
  if (state_of(set) != SET_AWAITS_EXEC) return thread_enable(set);
  /* The kernel enables a task's events at its exec, but never a whole CPU's. */
  for (unsigned g = 0; g < set->group_count; g++)
    if (!set->groups[g].counters[0].attr.enable_on_exec) group_switch(&set->groups[g], true);
  return 0;
}

/* Only enabling brings back a pinned group that lost its counters, or a set that the program has
 * switched off, and parking skips that. */
static bool revive(struct counter_set *set) {
  bool any = false;
  for (unsigned g = 0; g < set->group_count; g++)
    if (set->breaks.is_stalled || set->scratch[set->groups[g].word + WORD_HEALTH] == HEALTH_EVICTED)
      any |= group_switch(&set->groups[g], true) == 0;
  if (any) cache_forget(set);
  return any;
}

static int start(struct counter_set *set) {
  enum set_state state = state_of(set);
  if (state == SET_RUNNING)
    return fail(-EALREADY,
                "cannot start the set of \"%.80s\": it is running. To count from zero, "
                "call tare_reset().",
                set->events.events[0].name);
  if (set->overflow) overflow_restart_periods(set);
  int error = enable(set);
  if (error) return error;
  if (state != SET_PARKED) breaks_begin(set);
  error = access_snapshot(set, set->scratch);
  /* A second snapshot also keeps the search for a break out of the counts. */
  if (!error && state == SET_PARKED && (revive(set) || set->breaks.has_asked))
    error = access_snapshot(set, set->scratch);
  if (error) {
    state_disable(set, state_has_values(state) ? SET_STOPPED : SET_NEW);
    return error;
  }
  state_change(set, SET_STARTING);
  access_reset(set);
  state_change(set, SET_RUNNING);
  return 0;
}

static int start_call(struct tare_set *hot, void *no_output, size_t no_size) {
  (void)no_output, (void)no_size;
  int result = access_enter_to_change(hot, "start");
  if (result) return result;
  result = start(set_of(hot));
  access_leave(set_of(hot));
  return result;
}

int general_start(struct tare_set *hot) {
  return call_on_set(hot, NET_BEGIN, start_call, NULL, 0);
}

/* Starts, and moves the new baseline back by what had been counted. */
static int resume(struct counter_set *set) {
  if (state_of(set) != SET_STOPPED && state_of(set) != SET_PARKED) return start(set);
  uint64_t earlier_base[set->word_count];
  memcpy(earlier_base, set->base, sizeof earlier_base);
  int error = start(set);
  if (error) return error;
  set->base[WORD_BREAKS] -= set->end[WORD_BREAKS] - earlier_base[WORD_BREAKS];
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++) {
    const uint64_t *from = earlier_base + group->word, *to = set->end + group->word;
    uint64_t *base = set->base + group->word;
    if (from[WORD_HEALTH] == HEALTH_EVICTED || to[WORD_HEALTH] == HEALTH_EVICTED)
      base[WORD_HEALTH] = HEALTH_EVICTED;
    for (unsigned word = WORD_ENABLED; word < WORD_COUNTS + group->size; word++)
      base[word] -= to[word] - from[word];
  }
  return 0;
}

static int resume_call(struct tare_set *hot, void *no_output, size_t no_size) {
  (void)no_output, (void)no_size;
  int result = access_enter_to_change(hot, "resume");
  if (result) return result;
  struct counter_set *set = set_of(hot);
  result = set->options.scope != TARE_SCOPE_THREAD || is_net(hot)
               ? resume(set)
               : fail(-EINVAL,
                      "cannot resume the set of \"%.80s\": it has the thread scope. Call "
                      "tare_accumulate() before each stop, and tare_start() to go on; or open it "
                      "with TARE_NET.",
                      set->events.events[0].name);
  access_leave(set);
  return result;
}

int tare_resume(struct tare_set *hot) {
  return call_on_set(hot, NET_BEGIN, resume_call, NULL, 0);
}

static __attribute__((noinline)) int read_as_observer(struct counter_set *set, int64_t *values) {
  uint64_t buffer[2 * set->word_count + 1];
  struct interval interval;
  int error = access_observe(set, buffer, &interval);
  if (error) return error;
  return interval.to ? interval_values(set, interval, values) : fail_not_started(set, "read");
}

static int read_call(struct tare_set *hot, void *values, size_t no_size) {
  (void)no_size;
  int result = access_check(hot, "read");
  if (result) return result;
  if (!values) return fail_no_values("read");
  struct counter_set *set = set_of(hot);
  if (!access_enter(set)) return read_as_observer(set, values);
  struct interval interval;
  result = access_interval(set, &interval);
  if (!result)
    result = interval.to ? interval_values(set, interval, values) : fail_not_started(set, "read");
  access_leave(set);
  return result;
}

int general_read(struct tare_set *hot, int64_t *values) {
  return call_on_set(hot, NET_READ, read_call, values, 0);
}

static int reset_call(struct tare_set *hot, void *no_output, size_t no_size) {
  (void)no_output, (void)no_size;
  int result = access_enter_to_change(hot, "reset");
  if (result) return result;
  struct interval interval;
  result = access_interval(set_of(hot), &interval);
  if (!result) access_reset(set_of(hot));
  access_leave(set_of(hot));
  return result;
}

int general_reset(struct tare_set *hot) {
  return call_on_set(hot, NET_BEGIN, reset_call, NULL, 0);
}

static int accumulate_call(struct tare_set *hot, void *totals, size_t no_size) {
  (void)no_size;
  if (hot && !totals) return fail_no_values("accumulate");
  int result = access_enter_to_change(hot, "accumulate");
  if (result) return result;
  struct counter_set *set = set_of(hot);
  struct interval interval;
  result = access_interval(set, &interval);
  if (!result)
    result = interval.to ? interval_accumulate(set, interval, totals)
                         : fail_not_started(set, "accumulate");
  if (result >= 0) access_rebase(set);
  access_leave(set);
  return result;
}

int general_accumulate(struct tare_set *hot, int64_t *totals) {
  return call_on_set(hot, NET_ACCUMULATE, accumulate_call, totals, 0);
}

/* Exact counts end where the call began, so that they leave out the work of a refresh. */
static void end_at_boundary_read(struct counter_set *set, const int64_t *boundary_read) {
  for (unsigned c = 0; c < set->counter_count; c++) {
    const struct counter *counter = &set->counters[c];
    const struct group *group = group_of(set, c);
    if (boundary_read[c] < (int64_t)set->scratch[counter->word] &&
        (group_follows_thread(set, group)
             ? group->mode == GROUP_LIVE
             : group_is_exact(group, (struct interval){set->base, set->scratch})))
      set->scratch[counter->word] = (uint64_t)boundary_read[c];
  }
}

/* Many targets take long to read, so they stop first. A thread reads first, in user mode. */
static int last_interval(struct counter_set *set, struct interval *interval) {
  if (set->owner.thread) return access_interval(set, interval);
  breaks_look(set);
  groups_disable(set);
  *interval = (struct interval){set->base, set->scratch};
  return groups_read(set, set->scratch);
}

static int stop(struct counter_set *set, const int64_t *boundary_read, int64_t *values) {
  if (state_of(set) != SET_RUNNING) return fail_not_started(set, "stop");
  struct interval interval;
  int error = last_interval(set, &interval);
  if (error) {
    state_disable(set, SET_NEW);
    return error;
  }
  if (boundary_read) end_at_boundary_read(set, boundary_read);
  memcpy(set->end, set->scratch, set->word_count * sizeof *set->end);
  if (set->owner.thread) hot_of(set)->final_tick = ticks_now();
  state_change(set, set->owner.thread ? SET_PARKED : SET_STOPPED);
  if (set->owner.thread) thread_park_or_disable(set);
  int64_t unwanted[set->value_count];
  return interval_values(set, interval, values ? values : unwanted);
}

static int stop_call(struct tare_set *hot, void *values, size_t no_size) {
  (void)no_size;
  int result = access_check(hot, "stop");
  if (result) return result;
  struct counter_set *set = set_of(hot);
  int64_t boundary_read[set->counter_count + 1];
  bool has_boundary_read =
      set_is_callers(set) && set->uses_hardware && set->cache.valid && !is_net(hot);
  if (has_boundary_read) hardware_boundary_read(set, boundary_read);
  result = access_enter_to_change(hot, "stop");
  if (result) return result;
  result = stop(set, has_boundary_read ? boundary_read : NULL, values);
  access_leave(set);
  return result;
}

int general_stop(struct tare_set *hot, int64_t *values) {
  return call_on_set(hot, values ? NET_STOP : NET_STOP_WITHOUT_VALUES, stop_call, values, 0);
}

int general_finish_stop(struct tare_set *hot) {
  int error = access_enter_to_change(hot, "stop");
  if (error) return error;
  thread_park_or_disable(set_of(hot));
  access_leave(set_of(hot));
  return 0;
}
