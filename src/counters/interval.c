#include "counters/interval.h"

#include <math.h>

#include "counters/breaks.h"
#include "counters/exec_check.h"
#include "counters/form.h"
#include "support/arithmetic.h"

#define PARTIAL_CAUSE                                                                              \
  "it counts on one type of core, and may have waited for a counter there, so the true count may " \
  "be higher. Count fewer at once"
#define FLOORED_CAUSE "a difference of counts came out below zero, and is given as zero"

/* Far less than the kernel's turn of a millisecond or more. */
enum { READ_SKEW_NS = 100000, READ_SKEW_PARTS = 1000 };

const char shared_cause[] = SHARED_CAUSE ". Count fewer at once";
const char starved_cause[] = STARVED_CAUSE ". Count fewer at once, or for longer";
const char evicted_cause[] = EVICTED_CAUSE ". Pin fewer events";
static const char unwatched_cause[] =
    "the new program was not seen to run. The kernel stops counting at the exec of one that is "
    "setuid, setgid or unreadable, or has capabilities. Count it as its owner, or count whole CPUs";
static const char paused_cause[] =
    "the kernel paused it, or its group, for overflowing faster than "
    "kernel.perf_event_max_sample_rate. Choose a longer period";
static const char wrapped_cause[] =
    "the kernel's count grew by more than 63 bits hold, as energy does in 2 GJ. Count for less "
    "long";

static struct pmu_share share_of(const struct counter_set *set, const struct group *group,
                                 struct interval interval) {
  const uint64_t *from = interval.from + group->word, *to = interval.to + group->word;
  if (from[WORD_HEALTH] == HEALTH_EVICTED || to[WORD_HEALTH] == HEALTH_EVICTED)
    return (struct pmu_share){.evicted = true};
  int64_t lost =
      (int64_t)((to[WORD_ENABLED] - to[WORD_RUNNING]) - (from[WORD_ENABLED] - from[WORD_RUNNING]));
  struct pmu_share share = {
      .running_ns = (uint64_t)word_growth(group->word + WORD_RUNNING, interval),
      .lost_ns = lost > 0 ? (uint64_t)lost : 0};
  /* A wait may be shorter than a tick of the clock. */
  bool waited = from[WORD_HEALTH] == HEALTH_WAITING || to[WORD_HEALTH] == HEALTH_WAITING;
  if (waited && !share.lost_ns && !group_follows_thread(set, group)) share.lost_ns = 1;
  share.never_ran = !share.running_ns && (share.lost_ns || waited);
  return share;
}

static int not_counted(struct tare_detail *detail, const char *cause) {
  detail->value = TARE_MISSING;
  detail->real = NAN;
  detail->coverage = 0;
  detail->status = TARE_NOT_COUNTED;
  detail->cause = cause;
  return TARE_SOME_NOT_COUNTED;
}

static const struct group *group_if_any(const struct counter_set *set, unsigned counter) {
  return counter == NO_COUNTER ? NULL : group_of(set, counter);
}

/* How a value's time was spread over the types of a hybrid CPU. */
struct spread {
  uint64_t running_ns[MAX_CORE_TYPES], total_ns;
  uint64_t lost_ns; /* counted on no type */
  bool is_partial;  /* it has no events on some type, and is therefore never scaled */
  bool is_doubtful; /* partial, and may have missed time on its own type */
};

/* The group that ran longest knows best how long all were enabled. */
static void take_longest(struct pmu_share *longest, struct pmu_share share) {
  if (share.running_ns > longest->running_ns ||
      (share.running_ns == longest->running_ns && share.lost_ns < longest->lost_ns))
    *longest = share;
}

/* The types' groups are read one after another, so their times differ by a little. */
static uint64_t time_on_no_type(struct pmu_share longest, uint64_t seen_ns,
                                unsigned types_visited) {
  uint64_t enabled_ns = longest.running_ns + longest.lost_ns;
  uint64_t lost_ns = enabled_ns > seen_ns ? enabled_ns - seen_ns : 0;
  return types_visited > 1 && lost_ns < READ_SKEW_NS + enabled_ns / READ_SKEW_PARTS ? 0 : lost_ns;
}

/* The longest that any of the set's groups ran on a type, and how many it has there. */
static unsigned groups_on_type(const struct counter_set *set, unsigned type,
                               struct interval interval, uint64_t *longest_ns) {
  unsigned count = 0;
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++) {
    if (!group->pmu->one_of_core_types || group->pmu->core_type != type) continue;
    uint64_t running_ns = share_of(set, group, interval).running_ns;
    if (running_ns > *longest_ns) *longest_ns = running_ns;
    count++;
  }
  return count;
}

static struct spread spread_of(const struct counter_set *set, const unsigned *counters,
                               size_t count, struct interval interval) {
  struct spread spread = {0};
  struct pmu_share longest = {.lost_ns = UINT64_MAX};
  uint64_t elsewhere_ns = 0;
  unsigned own = 0, types = 0, visited = 0;
  for (size_t i = 0; i < count; i++) {
    const struct group *group = group_if_any(set, counters[i]);
    if (!group || !group->pmu->one_of_core_types) continue;
    struct pmu_share share = share_of(set, group, interval);
    uint64_t *running_ns = &spread.running_ns[group->pmu->core_type];
    if (share.running_ns > *running_ns) *running_ns = share.running_ns;
    take_longest(&longest, share);
    own |= 1U << group->pmu->core_type;
    types = group->pmu->core_types;
  }
  bool others_are_counted = true, crowded = false;
  for (unsigned type = 0; type < types; type++) {
    uint64_t longest_ns = 0;
    unsigned groups = groups_on_type(set, type, interval, &longest_ns);
    spread.total_ns += spread.running_ns[type];
    visited += longest_ns > 0;
    if (own >> type & 1) {
      crowded |= groups > 1;
    } else {
      spread.is_partial = true;
      others_are_counted &= groups > 0;
      elsewhere_ns += longest_ns;
    }
  }
  spread.lost_ns = types ? time_on_no_type(longest, spread.total_ns + elsewhere_ns, visited) : 0;
  spread.is_doubtful = spread.is_partial && spread.lost_ns && (others_are_counted || crowded);
  if (spread.is_partial) spread.lost_ns = 0;
  return spread;
}

struct pmu_share interval_input_share(const struct counter_set *set, const struct input *input,
                                      struct interval interval) {
  const struct group *group = group_of(set, input->counters[0]);
  if (!group_follows_thread(set, group)) return share_of(set, group, interval);
  struct spread spread = spread_of(set, input->counters, input->count, interval);
  return (struct pmu_share){spread.total_ns, spread.lost_ns, .is_doubtful = spread.is_doubtful};
}

/* A value's operands, as counted and as scaled. */
struct operand_counts {
  int64_t *raw, *scaled;
  struct spread spread;
  double weights[MAX_CORE_TYPES];
};

/* The times are those of the least counted part. */
static void note_times(struct tare_detail *detail, uint64_t running_ns, uint64_t lost_ns) {
  double coverage = lost_ns ? (double)running_ns / (double)(running_ns + lost_ns) : 1;
  if (coverage > detail->coverage) return;
  detail->coverage = coverage;
  detail->enabled_ns = running_ns + lost_ns;
  detail->running_ns = running_ns;
}

/* Puts a group's share of its own type's time in place of its share of all the time. `earlier` is
 * what other types counted of the same input, which is scaled up and rounded as one number. */
static struct pmu_share share_across_types(const struct spread *spread, const struct group *group,
                                           struct pmu_share share, int64_t earlier,
                                           int64_t *count) {
  uint64_t missed_ns = spread->running_ns[group->pmu->core_type] - share.running_ns;
  *count = scale_up(*count, share.running_ns, missed_ns);
  *count = scale_up(earlier + *count, spread->total_ns, spread->lost_ns) -
           scale_up(earlier, spread->total_ns, spread->lost_ns);
  return (struct pmu_share){
      .running_ns = spread->total_ns - missed_ns,
      .lost_ns = spread->lost_ns + missed_ns,
      .never_ran = (missed_ns && !share.running_ns) ||
                   (!spread->total_ns && (spread->lost_ns || spread->is_doubtful))};
}

/* Fills in the counts and the detail's times. Returns why there is no value, or NULL. */
static const char *take_counts(const struct counter_set *set, const struct value *value,
                               struct interval interval, struct operand_counts *operands,
                               struct tare_detail *detail) {
  int64_t earlier = 0;
  for (size_t i = 0; i < value->event->encoding_count; i++) {
    const struct group *group = group_if_any(set, value->counters[i]);
    operands->raw[i] = operands->scaled[i] = 0;
    if (!group) continue;
    struct pmu_share share = share_of(set, group, interval);
    if (SHARED_LOAD(set->counters[value->counters[i]].was_paused)) return paused_cause;
    if (share.evicted) return group->counters[0].attr.pinned ? evicted_cause : breaks_cause(set);
    if (set->options.flags & TARE_START_ON_EXEC && !interval.to[group->word + WORD_ENABLED])
      return "the process has not called exec";
    if (group->counters[0].attr.enable_on_exec && !exec_check_saw_program(set))
      return unwatched_cause;
    if (interval_has_break(interval) && group->pmu->kind != PMU_WALL_CLOCK)
      return breaks_cause(set);
    unsigned word = set->counters[value->counters[i]].word;
    if (group->pmu->system_wide && interval.to[word] - interval.from[word] > INT64_MAX)
      return wrapped_cause;
    operands->raw[i] = operands->scaled[i] = word_growth(word, interval);
    if (group_follows_thread(set, group)) {
      if (group->pmu->core_type == 0) earlier = 0;
      share = share_across_types(&operands->spread, group, share, earlier, &operands->scaled[i]);
      earlier += operands->raw[i];
    } else {
      operands->scaled[i] = scale_up(operands->raw[i], share.running_ns, share.lost_ns);
    }
    if (group->pmu->kind != PMU_WALL_CLOCK || i == 0)
      note_times(detail, share.running_ns, share.lost_ns);
    if (share.never_ran) return starved_cause;
  }
  return NULL;
}

static void weigh_types(const struct event *event, int only_type, struct operand_counts *operands) {
  struct spread *spread = &operands->spread;
  for (size_t i = 0; i < event->encoding_count; i++) {
    const struct pmu *pmu = event->encodings[i].pmu;
    if (!pmu->one_of_core_types) continue;
    if (only_type >= 0 && (int)pmu->core_type != only_type)
      operands->raw[i] = operands->scaled[i] = 0;
    /* Something may be counted in less than a tick of the clock. */
    if (operands->raw[i] && !spread->running_ns[pmu->core_type])
      spread->total_ns += spread->running_ns[pmu->core_type] = 1;
  }
  double total = (double)spread->total_ns;
  for (int type = 0; type < MAX_CORE_TYPES; type++) {
    operands->weights[type] = total ? (double)spread->running_ns[type] / total : 1;
    if (only_type >= 0) operands->weights[type] = type == only_type;
  }
}

static int mark_estimated(struct tare_detail *detail, const char *cause) {
  detail->status = TARE_ESTIMATED;
  detail->cause = cause;
  return TARE_SOME_ESTIMATED;
}

int interval_part(const struct counter_set *set, const struct value *value,
                  struct interval interval, int only_type, struct tare_detail *detail) {
  const struct event *event = value->event;
  const struct program *program = &event->program;
  *detail = (struct tare_detail){
      .name = event->name, .unit = event->unit, .coverage = 1, .cause = "", .error = event->error};
  if (event->error) return not_counted(detail, event->cause);
  if (!interval.to) return not_counted(detail, "the set has not been started");
  int64_t counts[2 * event->encoding_count + 1];
  struct operand_counts operands = {.raw = counts, .scaled = counts + event->encoding_count};
  bool is_hybrid = set->events.names->core_count > 1;
  if (is_hybrid) operands.spread = spread_of(set, value->counters, event->encoding_count, interval);
  const char *fault = take_counts(set, value, interval, &operands, detail);
  if (fault) return not_counted(detail, fault);
  if (is_hybrid) weigh_types(event, only_type, &operands);

  bool exact = detail->running_ns == detail->enabled_ns;
  struct outcome outcome = program_run(program, operands.scaled, operands.weights);
  if (outcome.fault) return not_counted(detail, outcome.fault);
  detail->value = outcome.whole;
  detail->real = outcome.real;
  detail->raw = exact ? outcome.whole : program_run(program, operands.raw, operands.weights).whole;
  if (only_type >= 0 && is_hybrid) {
    uint64_t running_ns = operands.spread.running_ns[only_type];
    detail->enabled_ns = (uint64_t)scale_up((int64_t)running_ns, detail->running_ns,
                                            detail->enabled_ns - detail->running_ns);
    detail->running_ns = running_ns;
  }
  int result = program->fractional ? TARE_SOME_ROUNDED : 0;
  if (event->doubt) return result | mark_estimated(detail, event->doubt);
  if (!exact) return result | mark_estimated(detail, shared_cause);
  if (operands.spread.is_doubtful && set->options.scope != TARE_SCOPE_CPU)
    return result | mark_estimated(detail, PARTIAL_CAUSE);
  return outcome.floored ? result | mark_estimated(detail, FLOORED_CAUSE) : result;
}

bool interval_is_exact_over_types(const struct counter_set *set, struct interval interval) {
  struct pmu_share longest = {.lost_ns = UINT64_MAX};
  uint64_t running_ns = 0;
  unsigned types = 0, all_types = 0, visited = 0;
  for (const struct group *group = set->groups; group < set->groups + set->group_count; group++) {
    if (!group_follows_thread(set, group)) {
      if (!group_is_exact(group, interval)) return false;
      continue;
    }
    struct pmu_share share = share_of(set, group, interval);
    if (share.evicted || types >> group->pmu->core_type & 1) return false;
    types |= 1U << group->pmu->core_type;
    all_types = (1U << group->pmu->core_types) - 1;
    take_longest(&longest, share);
    running_ns += share.running_ns;
    visited += share.running_ns > 0;
  }
  return !types || (types == all_types && !time_on_no_type(longest, running_ns, visited));
}

/* False if a count went backwards, or grew past 63 bits. */
ALWAYS_INLINE bool count_inputs(const struct counter_set *set, struct interval interval,
                                int64_t *counts) {
  int64_t signs = 0;
  for (unsigned i = 0; i < set->form.input_count; i++) {
    const struct input *input = &set->form.inputs[i];
    signs |= counts[i] = (int64_t)input_growth(input, interval.from, interval.to);
  }
  return signs >= 0;
}

NEVER_INLINE int values_one_by_one(const struct counter_set *set, struct interval interval,
                                   int64_t *values) {
  int result = 0;
  for (unsigned v = 0; v < set->value_count; v++) {
    struct tare_detail detail;
    result |= interval_detail(set, &set->values[v], interval, &detail);
    values[v] = detail.value;
  }
  return result;
}

int interval_values(const struct counter_set *set, struct interval interval, int64_t *values) {
  const struct form *form = &set->form;
  if (form->kind == FORM_NONE || !interval_is_exact(set, interval))
    return values_one_by_one(set, interval, values);
  if (form->kind == FORM_IDENTITY && count_inputs(set, interval, values)) return 0;
  int64_t counts[form->input_count];
  return count_inputs(set, interval, counts) && form_apply_terms(form, counts, values)
             ? form->result
             : values_one_by_one(set, interval, values);
}

void interval_forget_carries(struct counter_set *set) {
  for (unsigned v = 0; v < set->value_count; v++) {
    set->values[v].uncounted_ns = 0;
    set->values[v].remainder = 0;
  }
}

int interval_accumulate(struct counter_set *set, struct interval interval, int64_t *totals) {
  int result = 0;
  for (unsigned v = 0; v < set->value_count; v++) {
    struct value *value = &set->values[v];
    struct tare_detail detail;
    result |= interval_detail(set, value, interval, &detail);
    if (!value->event->error &&
        !value->event->program.additive) { /* a sum of ratios means nothing */
      totals[v] = TARE_MISSING;
      result |= TARE_SOME_NOT_COUNTED;
      continue;
    }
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
    if (value->event->program.fractional) {
      detail.value = nearest_whole(detail.real + value->remainder);
      value->remainder += detail.real - (double)detail.value;
    }
    totals[v] += scale_up(detail.value, detail.enabled_ns, value->uncounted_ns);
    if (value->uncounted_ns) result |= TARE_SOME_ESTIMATED;
    if (detail.enabled_ns) value->uncounted_ns = 0;
  }
  for (unsigned v = 0; v < set->value_count; v++)
    set->values[v].total_is_missing = totals[v] == TARE_MISSING;
  return result;
}
