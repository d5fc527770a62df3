#include "counters/interval.h"

#include <math.h>

#define WATCHDOG_REMEDY \
  "; the NMI watchdog holds one of them. Count fewer, or run `sudo sysctl kernel.nmi_watchdog=0`"

/* Each cause comes without and with the watchdog. */
static const char *const shared_causes[] = {
    "more events want counters than there are, so they take turns. Count fewer at once",
    "more events want counters than there are, so they take turns" WATCHDOG_REMEDY};
static const char *const starved_causes[] = {
    "other events had the counters all this time. Count fewer at once, or for longer",
    "other events had the counters all this time" WATCHDOG_REMEDY};
static const char *const evicted_causes[] = {
    "it is pinned, but is not counting: no counters were free. Pin fewer events",
    "it is pinned, but is not counting: no counters were free" WATCHDOG_REMEDY};

/* How much of an interval a group spent on the PMU. */
struct share {
  uint64_t running_ns, lost_ns;
  bool evicted, never_ran;
};

static struct share share_of(const struct group *group, struct interval interval) {
  const uint64_t *from = interval.from + group->word, *to = interval.to + group->word;
  if (from[WORD_HEALTH] == HEALTH_EVICTED || to[WORD_HEALTH] == HEALTH_EVICTED)
    return (struct share){.evicted = true};
  int64_t lost =
      (int64_t)((to[WORD_ENABLED] - to[WORD_RUNNING]) - (from[WORD_ENABLED] - from[WORD_RUNNING]));
  struct share share = {.running_ns = (uint64_t)word_growth(group->word + WORD_RUNNING, interval),
                        .lost_ns = lost > 0 ? (uint64_t)lost : 0};
  /* An interval may be shorter than a tick of the clock. */
  share.never_ran = !share.running_ns && (share.lost_ns || from[WORD_HEALTH] == HEALTH_WAITING ||
                                          to[WORD_HEALTH] == HEALTH_WAITING);
  return share;
}

static int64_t scale_up(int64_t count, uint64_t counted_ns, uint64_t uncounted_ns) {
  if (!uncounted_ns || !counted_ns) return count;
  return count + (int64_t)((double)count * (double)uncounted_ns / (double)counted_ns + 0.5);
}

static int not_counted(struct tare_detail *detail, const char *cause) {
  detail->value = TARE_MISSING;
  detail->real = NAN;
  detail->coverage = 0;
  detail->status = TARE_NOT_COUNTED;
  detail->cause = cause;
  return TARE_SOME_NOT_COUNTED;
}

int interval_detail(const struct set *set, const struct value *value, struct interval interval,
                    struct tare_detail *detail) {
  const struct event *event = value->event;
  *detail = (struct tare_detail){
      .name = event->name, .unit = event->unit, .coverage = 1, .cause = "", .error = event->error};
  if (event->error) return not_counted(detail, event->cause);
  if (!interval.to) return not_counted(detail, "the set has not been started");
  for (size_t i = 0; i < event->encoding_count; i++) {
    const struct counter *counter = &set->counters[value->counters[i]];
    const struct group *group = &set->groups[counter->group];
    struct share share = share_of(group, interval);
    if (share.evicted) return not_counted(detail, evicted_causes[set->watchdog]);
    if (set->options.flags & TARE_START_ON_EXEC && !interval.to[group->word + WORD_ENABLED])
      return not_counted(detail, "the process has not called exec");
    uint64_t enabled_ns = share.running_ns + share.lost_ns;
    double coverage = share.lost_ns ? (double)share.running_ns / (double)enabled_ns : 1;
    if (coverage <= detail->coverage) { /* the times are those of the least counted part */
      detail->coverage = coverage;
      detail->enabled_ns = enabled_ns;
      detail->running_ns = share.running_ns;
    }
    if (share.never_ran) return not_counted(detail, starved_causes[set->watchdog]);
    int64_t raw = word_growth(counter->word, interval);
    detail->raw += raw;
    detail->value += scale_up(raw, share.running_ns, share.lost_ns);
  }
  detail->real = (double)detail->value;
  if (detail->running_ns == detail->enabled_ns) return 0;
  detail->status = TARE_ESTIMATED;
  detail->cause = shared_causes[set->watchdog];
  return TARE_SOME_ESTIMATED;
}

int interval_scaled_values(const struct set *set, struct interval interval, int64_t *values) {
  int result = 0;
  for (unsigned v = 0; v < set->value_count; v++) {
    struct tare_detail detail;
    result |= interval_detail(set, &set->values[v], interval, &detail);
    values[v] = detail.value;
  }
  return result;
}

int interval_accumulate(struct set *set, struct interval interval, int64_t *totals) {
  int result = 0;
  for (unsigned v = 0; v < set->value_count; v++) {
    struct value *value = &set->values[v];
    struct tare_detail detail;
    result |= interval_detail(set, value, interval, &detail);
    if (detail.status == TARE_NOT_COUNTED) {
      value->uncounted_ns += detail.enabled_ns;
      /* With no time to carry over, no later call could make up for this stretch. */
      if (totals[v] == 0 || !value->uncounted_ns) totals[v] = TARE_MISSING;
      continue;
    }
    if (totals[v] == TARE_MISSING) {
      result |= value->uncounted_ns ? 0 : TARE_SOME_NOT_COUNTED;
      if (!value->uncounted_ns || !detail.enabled_ns) continue;
      totals[v] = 0;
    }
    totals[v] += scale_up(detail.value, detail.enabled_ns, value->uncounted_ns);
    if (value->uncounted_ns) result |= TARE_SOME_ESTIMATED;
    if (detail.enabled_ns) value->uncounted_ns = 0;
  }
  for (unsigned v = 0; v < set->value_count; v++)
    set->values[v].total_is_missing = totals[v] == TARE_MISSING;
  return result;
}
