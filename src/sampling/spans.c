/* Ends a span of a running sampler: what the program did in it, and what that cost. */
#include <time.h>

#include "kernel/host.h"
#include "sampling/cost_store.h"
#include "sampling/sampler.h"
#include "support/arithmetic.h"

#define CLOCK_SHARE 0.03 /* of the budget, for each of reading clocks and looking for children */
#define PROC_SCAN_NS 1e8
#define FIRST_SWITCH_COUNT_NS UINT64_C(20000000)
#define ALARM_NS 5e7 /* times the budget: a cost that is looked into at once */

uint64_t thread_cpu_ns(void) {
  return host_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static double gain(uint64_t *last, uint64_t now) {
  double gained = now > *last ? (double)(now - *last) : 0;
  *last = now;
  return gained;
}

double sampler_charge_recorder(struct tare_sampler *sampler) {
  double used = gain(&sampler->own_cpu_ns, thread_cpu_ns());
  /* What the recorder does after the stop costs the program nothing. */
  if (sampler->state == SAMPLER_RUNNING) sampler->activity.recorder_ns += used;
  return used;
}

/* ---- The program's time and events ---- */

/* On a hybrid CPU a count stands still while its thread is on another type of core, which is no
 * loss. The types' counters are also switched and read one after another. */
static bool counted_throughout(const struct mechanism *mechanism, struct opening_counts counts) {
  enum { SKEW_NS = 100000, SKEW_PARTS = 1000 };
  const struct pmu *pmu = mechanism->list.events->encodings->pmu;
  if (!mechanism->counted.count) return true;
  if (!pmu->one_of_core_types) return counts.running_ns >= counts.enabled_ns;
  return mechanism->counted.count < pmu->core_types ||
         counts.running_ns + SKEW_NS + counts.enabled_ns / SKEW_PARTS >= counts.enabled_ns;
}

static double counted_share(const struct mechanism *mechanism, struct opening_counts counts) {
  return counted_throughout(mechanism, counts)
             ? 1
             : (double)counts.running_ns / (double)counts.enabled_ns;
}

/* Some events count only while they are sampled, and on a CPU that is for every program. */
static bool has_counter(const struct tare_sampler *sampler) {
  return sampler->mechanism.counted.count || !sampler->streams.on_cpus;
}

/* Fills in the span's CPU time, and returns its events or TARE_MISSING. */
static int64_t read_counter(struct tare_sampler *sampler) {
  struct last_span *last_span = &sampler->last_span;
  struct opening_counts counts = stream_read(streams_find(&sampler->streams, PART_TOTAL));
  last_span->is_incomplete = counts.is_partial;
  if (counts.is_partial) {
    sink_note(&sampler->sink, "The counter could not be read, so the totals may be out of date.");
    return TARE_MISSING;
  }
  sampler->activity.cpu_ns = gain(&last_span->total.enabled_ns, counts.enabled_ns);
  if (!has_counter(sampler)) return TARE_MISSING;
  if (!sampler->mechanism.counted.count) counts.value = stream_read(sampler->streams.items).value;
  last_span->total = counts;
  double share = counted_share(&sampler->mechanism, counts);
  if (share <= 0) return TARE_MISSING;
  last_span->counted_ns = share * (double)counts.enabled_ns;
  /* Each estimate is of the whole count so far, and may take some of the last one back. */
  uint64_t before = last_span->counted_events;
  last_span->counted_events = share == 1 ? counts.value : (uint64_t)((double)counts.value / share);
  return last_span->counted_events > before ? (int64_t)(last_span->counted_events - before) : 0;
}

uint64_t sampler_after_paying_for(const struct tare_sampler *sampler, uint64_t began_cpu_ns) {
  double cost = (double)(thread_cpu_ns() - began_cpu_ns);
  double budget = sampler->sampling.budget;
  return sampler->timeline.ns + (budget > 0 ? (uint64_t)(cost / (CLOCK_SHARE * budget)) : 0);
}

/* No record tells of the children that begin in a gap. */
static double read_clocks(struct tare_sampler *sampler, bool needs_scan) {
  struct last_span *last_span = &sampler->last_span;
  uint64_t began = thread_cpu_ns();
  if (needs_scan) {
    family_threads(&sampler->family, NULL);
    last_span->next_scan_ns = sampler_after_paying_for(sampler, began) + (uint64_t)PROC_SCAN_NS;
    began = thread_cpu_ns();
  }
  uint64_t cpu_ns = family_clock_read(&last_span->clock, &sampler->family, sampler->timeline.ns);
  if (last_span->clock.misses_children)
    sink_note(&sampler->sink,
              "A process ignores SIGCHLD, so Linux keeps no account of its children that have "
              "ended. The CPU time may be far too low, and the coverage too high. A fixed period "
              "or rate counts them all.");
  last_span->next_reading_ns = sampler_after_paying_for(sampler, began);
  return (double)cpu_ns;
}

void sampler_start_clocks(struct tare_sampler *sampler) {
  read_clocks(sampler, true);
}

/* While the counter is closed, its last rate is assumed. Samples can be lost or throttled, so they
 * are used only if there is no such rate. */
static double estimated_events(const struct tare_sampler *sampler, double sampled_events) {
  if (sampler->sampling.mechanism == TARE_BY_TIMER) return sampler->activity.cpu_ns;
  if (sampler->streams.setting.periods[PART_SAMPLES] && sampler->last_span.counted_ns == 0)
    return sampled_events;
  return sampler->activity.cpu_ns * rate_of(sampler->control.model.raw_events);
}

static void total_up_events(struct tare_sampler *sampler) {
  struct tare_sample_totals *totals = &sampler->sink.totals;
  const struct last_span *last_span = &sampler->last_span;
  double cpu_ns = (double)totals->cpu_ns;
  totals->coverage = sampler->sampling.mechanism == TARE_BY_TIMER || last_span->counted_ns >= cpu_ns
                         ? 1
                         : last_span->counted_ns / cpu_ns;
  bool is_unknown =
      last_span->is_incomplete || (totals->coverage <= 0 && last_span->total.enabled_ns &&
                                   has_counter(sampler) && last_span->events == 0);
  totals->events =
      is_unknown ? TARE_MISSING : (int64_t)last_span->counted_events + (int64_t)last_span->events;
}

/* ---- What it paid for ---- */

/* A timer and IBS interrupt in the kernel too, where this user's samples are then thrown away. */
static double interrupts_in_span(struct tare_sampler *sampler) {
  const struct tare_sampling *sampling = &sampler->sampling;
  uint64_t period = sampler->streams.setting.periods[PART_SAMPLES];
  bool is_filtered = !(sampling->flags & TARE_SAMPLE_KERNEL) && !sampling->rate &&
                     (sampling->mechanism == TARE_BY_TIMER || sampling->mechanism == TARE_BY_IBS);
  if (!is_filtered || !period || sampler->sink.totals.throttles)
    return sampler->activity.interrupts;
  double rate = sampling->mechanism == TARE_BY_TIMER ? 1 : sampler->control.model.costs.event_rate;
  return sampler->activity.cpu_ns * rate / (double)period;
}

void sampler_start_switch_count(struct tare_sampler *sampler) {
  sampler->last_span.unseen_switches = family_thread_sums(&sampler->family).switches;
  sampler->last_span.switches_cpu_ns = sampler->sink.totals.cpu_ns;
  sampler->last_span.next_switches_ns = sampler->timeline.ns + FIRST_SWITCH_COUNT_NS;
}

/* With its events open the program ran slower, so it now switches more often than they showed. */
static void follow_unseen_switches(struct tare_sampler *sampler) {
  struct last_span *last_span = &sampler->last_span;
  if (sampler->timeline.ns < last_span->next_switches_ns) return;
  uint64_t began = thread_cpu_ns();
  double switches =
      gain(&last_span->unseen_switches, family_thread_sums(&sampler->family).switches);
  double cpu_ns = gain(&last_span->switches_cpu_ns,
                       sampler->sink.totals.cpu_ns + (uint64_t)sampler->activity.cpu_ns);
  cost_model_add_switches(&sampler->control.model, switches, cpu_ns);
  last_span->next_switches_ns = sampler_after_paying_for(sampler, began) + (uint64_t)PROC_SCAN_NS;
}

/* A thread that samples itself has no stream for switches that it did not ask for. */
static void count_switches(struct tare_sampler *sampler) {
  struct last_span *last_span = &sampler->last_span;
  struct activity *span = &sampler->activity;
  uint64_t switches, end = sampler->timeline.ns;
  if (setting_needs_hooks(sampler->streams.setting, sampler->streams.on_cpus)) {
    if (!streams_find(&sampler->streams, PART_SWITCHES) &&
        host_thread_switches(sampler->family.only_thread, &switches) == 0)
      span->switches = gain(&last_span->own_switches, switches);
    last_span->hooks_off_ns = end + (uint64_t)LINGERING_NS;
  } else if (last_span->hooks_off_ns > last_span->time && span->elapsed_ns > 0) {
    follow_unseen_switches(sampler);
    double share =
        smaller((double)(last_span->hooks_off_ns - last_span->time) / span->elapsed_ns, 1);
    span->lingering_switches = share * span->cpu_ns * rate_of(sampler->control.model.raw_switches);
  }
}

/* In a gap, threads are taken to start as often as when they were last seen. */
static void count_later_tasks(struct tare_sampler *sampler) {
  struct setting setting = sampler->streams.setting;
  struct activity *span = &sampler->activity;
  if (setting_is_on_threads(setting, sampler->streams.on_cpus))
    sampler->last_span.was_on_threads = true;
  else if (sampler->last_span.was_on_threads)
    span->later_tasks = setting.periods[PART_TASKS]
                            ? span->tasks
                            : span->cpu_ns * rate_of(sampler->control.model.tasks);
}

static void count_marks(struct tare_sampler *sampler) {
  enum { RING_EFFORT = 200 }; /* for the recorder, in marks */
  const struct tare_sample_totals *totals = &sampler->sink.totals;
  struct activity *span = &sampler->activity;
  span->marks = gain(&sampler->last_span.marks, totals->marks + totals->dropped_marks);
  span->first_marks = gain(&sampler->last_span.first_marks, sampler->collector.first_marks);
  span->mark_rings = gain(&sampler->last_span.mark_rings, sampler->collector.new_rings);
  span->marking_processes =
      gain(&sampler->last_span.marking_processes, sampler->collector.new_processes);
  span->usages = gain(&sampler->last_span.usages, sampler->collector.usages);
  span->mark_extras_ns = gain(&sampler->last_span.mark_extras_ns, sampler->collector.extras_ns);
  span->records[PART_MARKS] =
      span->marks + span->first_marks + span->usages + RING_EFFORT * span->mark_rings;
}

static void count_unwinding(struct tare_sampler *sampler) {
  struct activity *span = &sampler->activity;
  double first_ns = 0, usual_ns = 0;
  for (size_t i = 0; i < sampler->streams.count; i++) {
    struct unwinding *sum = &sampler->sink.unwinding[i];
    enum cost_part role = sampler->streams.items[i].role;
    span->unwound[role] += sum->count;
    span->unwinding_ns[role] += sum->ns;
    usual_ns += sum->ns;
    first_ns += sum->first_ns;
    *sum = (struct unwinding){0};
  }
  /* These are elapsed times, in which others may have had the CPU. */
  span->change_ns += smaller(first_ns, larger(span->recorder_ns - span->change_ns - usual_ns, 0));
}

/* A virtual PMU can lose an interrupt that comes while a thread's counter is being switched. The
 * CPU's event then never fires again. It shows as fewer samples, of all programs together, than
 * this program's count calls for. */
static bool has_lost_an_interrupt(const struct tare_sampler *sampler, int64_t events) {
  const struct activity *activity = &sampler->activity;
  const struct tare_sample_totals *totals = &sampler->sink.totals;
  if (!sampler->streams.on_cpus || sampler->sampling.mechanism != TARE_BY_OVERFLOW ||
      events == TARE_MISSING || totals->throttles || totals->lost)
    return false;
  double period = (double)sampler->streams.setting.periods[PART_SAMPLES];
  double due = sampler->sampling.rate ? activity->cpu_ns * period / 2e9 : (double)events / period;
  return activity->records[PART_SAMPLES] + (double)sampler->streams.rings.count + 2 < 0.8 * due;
}

/* Discards a stored calibration that cannot be right. Costs that the caller gave are not
 * checked. */
static void check_costs(struct tare_sampler *sampler, bool is_counted) {
  enum { SKEW_NS = 1000000 }; /* between reading the rings and the clocks */
  struct cost_model *model = &sampler->control.model;
  struct activity calibrated = sampler->activity;
  calibrated.mark_extras_ns = 0;
  struct span_cost span_cost =
      span_cost_of(&model->costs, model->on_cpus, sampler->streams.setting, &calibrated);
  double most = sampler->activity.cpu_ns + (is_counted ? SKEW_NS : 2 * FAMILY_CLOCK_SLACK_NS);
  if (!sampler->costs_are_stored || !costs_lower_impossible(&model->costs, &span_cost, 1.5 * most))
    return;
  calibration_forget(&sampler->sampling);
  sink_note(&sampler->sink,
            "By the stored calibration, recording cost more than all of the program's time. It "
            "will be made again. The costs of this run are only estimates.");
}

bool sampler_span_is_due(const struct tare_sampler *sampler) {
  const struct cost_model *model = &sampler->control.model;
  struct setting setting = sampler->streams.setting;
  if (setting.periods[PART_TOTAL] || sampler->state != SAMPLER_RUNNING ||
      sampler->timeline.ns >= sampler->last_span.next_reading_ns)
    return true;
  struct span_cost span_cost =
      span_cost_of(&model->costs, model->on_cpus, setting, &sampler->activity);
  return span_cost_sum(&span_cost) > ALARM_NS * sampler->sampling.budget;
}

void sampler_end_span(struct tare_sampler *sampler) {
  struct tare_sample_totals *totals = &sampler->sink.totals;
  struct last_span *last_span = &sampler->last_span;
  struct activity *activity = &sampler->activity;
  struct setting setting = sampler->streams.setting;
  bool is_counted = setting.periods[PART_TOTAL], is_gap = !setting.periods[PART_SAMPLES];
  struct tare_span span = {RECORD_OF(span, TARE_RECORD_SPAN),
                           last_span->time,
                           streams_open_bits(&sampler->streams),
                           0,
                           TARE_MISSING,
                           0};
  span.record.time = sampler->state == SAMPLER_RUNNING ? sampler->timeline.ns : sampler->stop_ns;
  activity->elapsed_ns =
      span.record.time > span.since ? (double)(span.record.time - span.since) : 0;
  if (is_counted)
    span.events = read_counter(sampler);
  else
    activity->cpu_ns =
        read_clocks(sampler, is_gap && (sampler->state != SAMPLER_RUNNING ||
                                        sampler->timeline.ns >= last_span->next_scan_ns));
  span.cpu_ns = (uint64_t)activity->cpu_ns;
  double sampled_events = gain(&last_span->sampled_events, totals->sampled_events);
  activity->events =
      span.events == TARE_MISSING ? estimated_events(sampler, sampled_events) : (double)span.events;
  if (!is_counted || !has_counter(sampler)) last_span->events += activity->events;
  activity->interrupts = interrupts_in_span(sampler);
  count_switches(sampler);
  count_later_tasks(sampler);
  count_marks(sampler);
  activity->carries_probes = setting.periods[PART_BEGINS] &&
                             !streams_find(&sampler->streams, PART_BEGINS)->described.on_cpus;
  check_costs(sampler, is_counted);
  last_span->is_stalled = has_lost_an_interrupt(sampler, span.events);
  const struct cost_model *model = &sampler->control.model;
  struct span_cost span_cost = span_cost_of(&model->costs, model->on_cpus, setting, activity);
  span.cost_ns = (uint64_t)larger(
      span_cost_sum(&span_cost) - span_cost.samples - span_cost.user_states - span_cost.marks, 0);
  sink_put(&sampler->sink, &span.record);

  totals->cpu_ns += span.cpu_ns;
  totals->gap_cpu_ns += is_gap ? span.cpu_ns : 0;
  totals->elapsed_ns = span.record.time - sampler->start_ns;
  total_up_events(sampler);
  sampler_charge_recorder(sampler);
  count_unwinding(sampler);
  budget_add_span(&sampler->control, setting, activity);
  budget_fill_totals(&sampler->control, totals);
  last_span->time = span.record.time;
  *activity = (struct activity){0};
}
