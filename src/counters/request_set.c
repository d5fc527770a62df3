#include "counters/request_set.h"

#include <errno.h>

#include "counters/access.h"
#include "counters/fast_reads.h"
#include "counters/open.h"
#include "counters/source_hardware.h"
#include "events/lists/list.h"
#include "kernel/syscalls.h"
#include "support/error.h"

static const char in_the_way[] =
    "the program uses the hardware counters itself, and its own sets come first";

static int check_value(const struct tare_set *hot, unsigned value) {
  const struct event *event = set_of(hot)->values[value].event;
  if (!event->program.additive)
    return fail(-EINVAL,
                "cannot count \"%.200s\" for each request: it is a ratio or a rate. Count the "
                "events in %.200s instead.",
                event->name, event->formula ? event->formula : "it");
  if (meter_is_machine_wide(hot, value) || event->program.fractional)
    return fail(-EINVAL,
                "cannot count \"%.200s\" for each request: it is not a whole count of one thread's "
                "work. Use `tare stat` for it.",
                event->name);
  return 0;
}

static bool needs_hardware(const char *events) {
  struct event_list list;
  bool needs = false;
  int error = event_list_parse(&list, events, false);
  for (const struct event *event = list.events; !error && event < list.events + list.count; event++)
    for (size_t i = 0; i < event->encoding_count; i++)
      needs |= event->encodings[i].pmu->kind == PMU_CORE;
  event_list_free(&list);
  return needs;
}

int request_set_open(struct tare_set **hot, const char *events) {
  struct tare_options options = {sizeof options, .flags = TARE_REQUIRE_ALL | TARE_NO_MULTIPLEXING};
  *hot = NULL;
  /* Even an open's tests of fit can push a running set off its counters. */
  if ((state_any_wide_set_runs() || thread_uses_hardware()) && needs_hardware(events))
    return fail(-EBUSY, "%s.", in_the_way);
  int error = set_open(hot, events, &options, NULL);
  if (error < 0) return error;
  unsigned count = set_of(*hot)->value_count;
  for (unsigned v = 0; v < count && !error; v++) error = check_value(*hot, v);
  if (!error) error = tare_start(*hot);
  if (!error && set_of(*hot)->uses_hardware) thread_make_yielding(set_of(*hot));
  if (!error) return (int)count;
  tare_close(*hot);
  *hot = NULL;
  return error;
}

static const char *miss_all(const struct counter_set *set, int64_t *values, const char *cause) {
  for (unsigned v = 0; v < set->value_count; v++) values[v] = TARE_MISSING;
  return cause;
}

static const char *take_exact_values(const struct counter_set *set, struct interval interval,
                                     int64_t *values) {
  const char *cause = NULL;
  if (interval_values(set, interval, values) == 0) return NULL;
  for (unsigned v = 0; v < set->value_count; v++) {
    struct tare_detail detail;
    interval_detail(set, &set->values[v], interval, &detail);
    if (detail.status == TARE_EXACT) continue;
    values[v] = TARE_MISSING;
    cause = detail.cause;
  }
  return cause;
}

/* The counts end at a boundary read, or being switched out would look like more work. */
NEVER_INLINE const char *read_generally(struct counter_set *set, int64_t *values) {
  int64_t boundary_read[set->counter_count];
  bool has_boundary_read = set->uses_hardware && set->cache.valid;
  if (has_boundary_read) hardware_boundary_read(set, boundary_read);
  if (!access_enter(set)) return miss_all(set, values, "the thread was ending");
  if (state_of(set) == SET_RUNNING && set->uses_hardware && state_any_wide_set_runs())
    state_disable(set, SET_STOPPED);
  struct interval interval;
  const char *cause;
  if (state_of(set) != SET_RUNNING) {
    cause = miss_all(set, values, in_the_way);
  } else if (access_interval(set, &interval) < 0) {
    cause = miss_all(set, values, "the program has closed the counters' descriptors");
  } else {
    for (unsigned c = 0; has_boundary_read && c < set->counter_count; c++) {
      uint64_t *count = &set->scratch[set->counters[c].word];
      if (group_of(set, c)->mode == GROUP_LIVE && boundary_read[c] < (int64_t)*count)
        *count = (uint64_t)boundary_read[c];
    }
    cause = take_exact_values(set, interval, values);
  }
  access_leave(set);
  return cause;
}

const char *request_set_read(struct tare_set *hot, int64_t *values) {
  struct counter_set *set = set_of(hot);
  int64_t counts[set->form.input_count + 1];
  if (meter_is_open(hot) && !loan_of(hot)->is_scaled &&
      slots_read(hot, hot->slots, REACH_ANY, false, counts, NULL) &&
      values_of_exact_counts(set, counts, values) == 0)
    return NULL;
  return read_generally(set, values);
}

bool request_set_close_in_child(struct tare_set *hot) {
  struct counter_set *set = set_of(hot);
  if (set->lock.holder) return false; /* its thread may have been freeing the descriptors */
  groups_forget_pages(set);
  for (unsigned c = 0; c < set->counter_count; c++) fault_ring_close(&set->counters[c].ring);
  for (struct group *group = set->groups; group < set->groups + set->group_count; group++) {
    for (size_t i = 0; i < group->target_count * group->size; i++) sys_perf_close(group->fds[i]);
    group->target_count = 0;
  }
  return true;
}
