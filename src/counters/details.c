/* The calls that describe a set and its values. */
#define TARE_NO_INLINE
#include <errno.h>

#include "counters/access.h"
#include "counters/net_bracket.h"
#include "counters/overhead.h"
#include "counters/paths.h"
#include "kernel/host.h"
#include "support/error.h"
#include "support/sized.h"

static int check_details(const void *details, size_t detail_size) {
  if (!details) return fail(-EINVAL, "the array of details is null. Pass one for each event.");
  return sized_check(detail_size, "tare_detail");
}

#define WATCHDOG_REMEDY \
  "; the NMI watchdog holds one of them. Count fewer, or run `sudo sysctl kernel.nmi_watchdog=0`"

/* The setting is read only once a shortage of counters needs explaining. */
static bool watchdog_is_on(struct counter_set *set) {
  if (SHARED_LOAD(set->watchdog) == WATCHDOG_UNKNOWN) {
    int saved_errno = errno;
    bool is_on = set->uses_hardware && host_setting("nmi_watchdog", 0) > 0;
    SHARED_STORE(set->watchdog, is_on ? WATCHDOG_ON : WATCHDOG_OFF);
    errno = saved_errno;
  }
  return SHARED_LOAD(set->watchdog) == WATCHDOG_ON;
}

/* Adds what the interval alone does not tell. */
static void complete(struct counter_set *set, const struct value *value, int only_type,
                     struct tare_detail *detail) {
  static const char *const causes[][2] = {{shared_cause, SHARED_CAUSE WATCHDOG_REMEDY},
                                          {starved_cause, STARVED_CAUSE WATCHDOG_REMEDY},
                                          {evicted_cause, EVICTED_CAUSE WATCHDOG_REMEDY}};
  for (size_t i = 0; i < COUNT_OF(causes); i++)
    if (detail->cause == causes[i][0] && watchdog_is_on(set)) detail->cause = causes[i][1];
  detail->path = (int32_t)path_of(set, value, &detail->path_reason);
  detail->overhead = overhead_of(set, value, only_type);
}

static int describe(struct counter_set *set, struct interval interval, void *details,
                    size_t detail_size) {
  int result = 0;
  for (unsigned v = 0; v < set->value_count; v++) {
    struct tare_detail detail;
    result |= interval_detail(set, &set->values[v], interval, &detail);
    complete(set, &set->values[v], -1, &detail);
    sized_copy_out((char *)details + v * detail_size, detail_size, &detail, sizeof detail);
  }
  return result;
}

static int details_call(struct tare_set *hot, void *details, size_t detail_size) {
  int result = access_check(hot, "read");
  if (!result) result = check_details(details, detail_size);
  if (result) return result;
  if (detail_size > offsetof(struct tare_detail, overhead)) overhead_measure_if_due(hot);
  struct counter_set *set = set_of(hot);
  uint64_t buffer[2 * set->word_count + 1];
  struct interval interval;
  bool entered = access_enter(set);
  result = entered ? access_interval(set, &interval) : access_observe(set, buffer, &interval);
  if (!result) result = describe(set, interval, details, detail_size);
  if (entered) access_leave(set);
  return result;
}

int tare_details(struct tare_set *hot, struct tare_detail *details, size_t detail_size) {
  return call_on_set(hot, NET_DETAILS, details_call, details, detail_size);
}

static int lap_call(struct tare_set *hot, void *details, size_t detail_size) {
  int result = hot ? check_details(details, detail_size) : 0;
  if (!result) result = access_enter_to_change(hot, "reset");
  if (result) return result;
  struct counter_set *set = set_of(hot);
  struct interval interval;
  result = access_interval(set, &interval);
  if (!result) result = describe(set, interval, details, detail_size);
  if (result >= 0) access_reset(set);
  access_leave(set);
  return result;
}

int tare_lap(struct tare_set *hot, struct tare_detail *details, size_t detail_size) {
  return call_on_set(hot, NET_LAP, lap_call, details, detail_size);
}

static int split(struct counter_set *set, const struct value *value, struct interval interval,
                 void *details, size_t detail_size, int capacity) {
  const struct pmu *cores[MAX_CORE_TYPES] = {0};
  for (size_t i = 0; i < value->event->encoding_count; i++) {
    const struct pmu *pmu = value->event->encodings[i].pmu;
    if (pmu->kind == PMU_CORE && value->counters[i] != NO_COUNTER) cores[pmu->core_type] = pmu;
  }
  int count = 0;
  for (int type = 0; type < MAX_CORE_TYPES && !value->event->error; type++) {
    if (!cores[type] || count++ >= capacity) continue;
    struct tare_detail detail;
    interval_part(set, value, interval, type, &detail);
    detail.name = cores[type]->name;
    complete(set, value, type, &detail);
    sized_copy_out((char *)details + (size_t)(count - 1) * detail_size, detail_size, &detail,
                   sizeof detail);
  }
  return count;
}

struct split_request {
  struct tare_detail *details;
  int index, capacity;
};

static int split_call(struct tare_set *hot, void *asked, size_t detail_size) {
  const struct split_request *request = asked;
  struct tare_detail *details = request->details;
  int index = request->index, capacity = request->capacity;
  int result = access_check(hot, "read");
  if (!result && capacity > 0) result = check_details(details, detail_size);
  if (result) return result;
  struct counter_set *set = set_of(hot);
  if (index < 0 || (unsigned)index >= set->value_count)
    return fail(-EINVAL, "the set has %u values, so there is none at index %d.", set->value_count,
                index);
  uint64_t buffer[2 * set->word_count + 1];
  struct interval interval;
  bool entered = access_enter(set);
  result = entered ? access_interval(set, &interval) : access_observe(set, buffer, &interval);
  if (!result) result = split(set, &set->values[index], interval, details, detail_size, capacity);
  if (entered) access_leave(set);
  return result;
}

int tare_split(struct tare_set *hot, int index, struct tare_detail *details, size_t detail_size,
               int capacity) {
  struct split_request request = {details, index, capacity};
  return call_on_set(hot, NET_DETAILS, split_call, &request, detail_size);
}

int tare_event_count(const struct tare_set *hot) {
  int error = access_check(hot, "describe");
  return error ? error : (int)set_of(hot)->value_count;
}

int tare_get_statistics(const struct tare_set *hot, struct tare_statistics *statistics) {
  int error = access_check(hot, "describe");
  if (!error) error = sized_check(statistics ? statistics->size : 0, "tare_statistics");
  if (error || !statistics) return error;
  struct counter_set *set = set_of(hot);
  bool locked = lock_take(&set->lock);
  struct tare_statistics ours = set->cache.statistics;
  if (locked) lock_release(&set->lock);
  ours.size = statistics->size;
  sized_copy_out(statistics, ours.size, &ours, sizeof ours);
  return 0;
}
