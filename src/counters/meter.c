#include "counters/meter.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "counters/access.h"
#include "counters/form.h"
#include "counters/group.h"
#include "counters/open.h"
#include "counters/source_software.h"
#include "support/arithmetic.h"
#include "support/error.h"

struct tare_set meter_closed;

int meter_open_clock(struct tare_set **hot) {
  return set_open(hot, "duration_time", &(struct tare_options){0}, NULL);
}

static void refuse_ratio(struct event *event) {
  if (event->error) event->reduced = NULL;
  if (event->error || event->program.additive) return;
  char cause[ERROR_TEXT_SIZE];
  snprintf(cause, sizeof cause,
           "it cannot be worked out from sums over calls. Count the events in %.200s instead",
           event->formula ? event->formula : "it");
  if (event_refuse(event, -EINVAL, event->reduced ? event->reduced : cause) == 0) return;
  event->error = -ENOMEM;
  event->reduced = NULL;
}

/* tare_region_peek() gives the list's own values by their places. */
static void put_added_values_last(struct counter_set *set) {
  unsigned own = 0;
  for (unsigned v = 0; v < set->value_count; v++) {
    struct value value = set->values[v];
    if (value.event->is_added) continue;
    memmove(&set->values[own + 1], &set->values[own], (v - own) * sizeof value);
    set->values[own++] = value;
  }
}

int meter_open(struct tare_set **hot, const char *events, const struct tare_options *options) {
  int result = set_open_with_operands(hot, events, options);
  if (result < 0) return result;
  struct counter_set *set = set_of(*hot);
  for (unsigned v = 0; v < set->value_count; v++) refuse_ratio(set->values[v].event);
  put_added_values_last(set);
  return result;
}

bool meter_is_metric(const struct tare_set *hot, unsigned value) {
  return set_of(hot)->values[value].event->reduced != NULL;
}

int meter_drop_missing(struct tare_set *hot) {
  struct counter_set *set = set_of(hot);
  unsigned kept = 0, had = set->value_count;
  for (unsigned v = 0; v < had; v++)
    if (!set->values[v].event->error) set->values[kept++] = set->values[v];
  set->value_count = kept;
  int error = kept < had ? form_compile(set) : 0;
  set->form.scales = true; /* readings are never scaled, so any input may wait */
  return error ? error : (int)kept;
}

bool meter_is_fractional(const struct tare_set *hot, unsigned value) {
  return set_of(hot)->values[value].event->program.fractional;
}

bool meter_is_of_some_types(const struct tare_set *hot, unsigned value) {
  const struct event *event = set_of(hot)->values[value].event;
  unsigned types = 0, all = 0;
  for (size_t i = 0; i < event->encoding_count; i++) {
    const struct pmu *pmu = event->encodings[i].pmu;
    if (!pmu->one_of_core_types) continue;
    types |= 1U << pmu->core_type;
    all = (1U << pmu->core_types) - 1;
  }
  return types != all;
}

bool meter_is_machine_wide(const struct tare_set *hot, unsigned value) {
  const struct event *event = set_of(hot)->values[value].event;
  for (size_t i = 0; !event->error && i < event->encoding_count; i++)
    if (event->encodings[i].pmu->system_wide) return true;
  return false;
}

size_t meter_reading_words(const struct tare_set *hot) {
  return 1 + set_of(hot)->form.input_count;
}

size_t meter_snapshot_words(const struct tare_set *hot) {
  return set_of(hot)->word_count;
}

bool meter_values(const struct tare_set *hot, const int64_t *from, const int64_t *to,
                  int64_t *values) {
  if (meter_values_quickly(hot, from, to, values)) return true;
  const struct counter_set *set = set_of(hot);
  int64_t counts[set->form.input_count];
  for (unsigned i = 0; i < set->form.input_count; i++) counts[i] = to[1 + i] - from[1 + i];
  for (unsigned v = 0; v < set->value_count; v++) {
    struct outcome outcome = form_outcome(set, v, counts);
    if (outcome.fault || (outcome.floored && outcome.whole)) return false;
    values[v] = meter_is_fractional(hot, v) ? nearest_whole(outcome.real * PARTS_OF_A_UNIT)
                                            : outcome.whole - outcome.floored;
  }
  return true;
}

uint64_t meter_ns(const struct tare_set *hot, int64_t ticks) {
  return ticks > 0 ? ticks_to_ns((uint64_t)ticks, loan_of(hot)->scaled_ns) : 0;
}

static void find_waiting(const struct counter_set *set, int64_t *waiting) {
  for (unsigned v = 0; v < set->value_count; v++) {
    const struct value *value = &set->values[v];
    bool waits = false;
    for (size_t i = 0; i < value->event->encoding_count; i++)
      waits |= set->form.input_times[set->counters[value->counters[i]].input].waits;
    waiting[v] = -(int64_t)waits;
  }
}

/* The new baseline lets readings go on after a stretch that was inexact. While a fault ring is off,
 * every mark is made to do just what it does after a context switch, which has a known cost. */
struct meter_locks meter_snapshot(struct tare_set *hot, uint64_t *snapshot, int64_t *waiting,
                                  uint32_t *unused) {
  struct counter_set *set = set_of(hot);
  struct interval interval;
  bool entered = access_enter(set), is_fleeting = entered && software_stand_in(set);
  if (is_fleeting) cache_expire(set);
  if (entered && access_interval(set, &interval) == 0 && interval.to) {
    memcpy(snapshot, interval.to, set->word_count * sizeof *snapshot);
    access_rebase(set);
    software_weigh_rings(set, snapshot);
  } else {
    memset(snapshot, 0, set->word_count * sizeof *snapshot);
  }
  if (entered) access_leave(set);
  if (loan_of(hot)->slots && meter_waits(hot)) find_waiting(set, waiting);
  struct meter_locks locks = meter_locks(hot, unused);
  if (!is_fleeting) locks = (struct meter_locks){unused, unused};
  meter_pretend_switch(locks);
  return locks;
}

void meter_snapshot_of(const struct tare_set *hot, const int64_t *reading, uint64_t *snapshot) {
  gate_snapshot_at(set_of(hot), (uint64_t)reading[0], reading + 1, snapshot);
}

void meter_skip(const struct tare_set *hot, const uint64_t *from, const uint64_t *to,
                uint64_t *snapshot) {
  const struct counter_set *set = set_of(hot);
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++) {
    unsigned first = group->word;
    if (from[first + WORD_HEALTH] == HEALTH_EVICTED || to[first + WORD_HEALTH] == HEALTH_EVICTED)
      continue;
    for (unsigned word = first + WORD_ENABLED; word < first + WORD_COUNTS + group->size; word++)
      snapshot[word] += to[word] - from[word];
  }
}

struct tare_detail meter_detail(const struct tare_set *hot, unsigned value, const uint64_t *from,
                                const uint64_t *to) {
  struct tare_detail detail;
  interval_detail(set_of(hot), &set_of(hot)->values[value], (struct interval){from, to}, &detail);
  if (detail.status != TARE_NOT_COUNTED && meter_is_fractional(hot, value))
    detail.value = nearest_whole(detail.real * PARTS_OF_A_UNIT);
  return detail;
}

void meter_shut(struct tare_set *hot) {
  struct counter_set *set = set_of(hot);
  bool locked = lock_take(&set->lock);
  set->is_shut = true;
  __atomic_store_n(&hot->gate, GATE_CLOSED, __ATOMIC_RELAXED);
  if (locked) lock_release(&set->lock);
}

struct meter_kind meter_kind(const struct tare_set *hot) {
  const struct counter_set *set = set_of(hot);
  const struct group *live = groups_find_live(set);
  struct meter_kind kind = {set->form.kind != FORM_NONE,
                            live ? live->pmu->core_type : MAX_CORE_TYPES};
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++)
    kind.takes_readings &=
        group->mode != GROUP_UNCACHED || (group->mapped && group->pmu->kind == PMU_SOFTWARE);
  return kind;
}

/* How many of the groups before `end` take turns with this one, itself included. */
static unsigned rivals_of(const struct counter_set *set, const struct group *group,
                          const struct group *end) {
  unsigned count = 0;
  for (const struct group *other = set->groups; other < end; other++)
    count += groups_take_turns(group, other);
  return count;
}

unsigned meter_turns(const struct tare_set *hot) {
  const struct counter_set *set = set_of(hot);
  const struct group *end = set->groups + set->group_count;
  unsigned most = 1;
  for (const struct group *group = set->groups; group < end; group++)
    if (rivals_of(set, group, end) > most) most = rivals_of(set, group, end);
  return most;
}

/* Only enabling puts a group on the counters at once, so all are disabled first. */
void meter_hold_turn(struct tare_set *hot, int turn) {
  struct counter_set *set = set_of(hot);
  const struct group *end = set->groups + set->group_count;
  if (!access_enter(set)) return;
  cache_forget(set);
  for (const struct group *group = set->groups; group < end; group++)
    if (rivals_of(set, group, end) > 1) group_switch(group, false);
  for (struct group *group = set->groups; group < end; group++) {
    unsigned rivals = rivals_of(set, group, end);
    if (rivals <= 1) continue;
    group->is_held =
        turn != METER_EVERY_TURN && (unsigned)turn % rivals != rivals_of(set, group, group);
    if (!group->is_held) group_switch(group, true);
  }
  access_leave(set);
}

void meter_forget_readings(struct tare_set *hot) {
  software_stop_rings(set_of(hot));
}

struct meter_locks meter_locks(struct tare_set *hot, uint32_t *unused) {
  const struct counter_set *set = set_of(hot);
  struct tare_slot *slots = loan_of(hot)->slots;
  if (!slots) return (struct meter_locks){unused, unused};
  return (struct meter_locks){&slots->seen, &set->counters[set->form.inputs->lead].slot.seen};
}
