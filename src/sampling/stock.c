/* Ends a span of a running sampler: what the program did in it, and what that cost. */
#include <time.h>

#include "kernel/host.h"
#include "sampling/calibration.h"
#include "sampling/sampler.h"
#include "support/arithmetic.h"

#define CLOCK_SHARE 0.03 /* of the budget, for each of reading clocks and looking for children */
#define CENSUS_NS 1e8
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
  if (sampler->state == SAMPLER_RUNNING) sampler->usage.recorder_ns += used;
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
  struct stock *stock = &sampler->stock;
  struct opening_counts counts = stream_read(streams_find(&sampler->streams, PART_TOTAL));
  stock->is_incomplete = counts.is_partial;
  if (counts.is_partial) {
    sink_note(&sampler->sink, "The counter could not be read, so the totals may be out of date.");
    return TARE_MISSING;
  }
  sampler->usage.cpu_ns = gain(&stock->total.enabled_ns, counts.enabled_ns);
  if (!has_counter(sampler)) return TARE_MISSING;
  if (!sampler->mechanism.counted.count) counts.value = stream_read(sampler->streams.items).value;
  stock->total = counts;
  double share = counted_share(&sampler->mechanism, counts);
  if (share <= 0) return TARE_MISSING;
  stock->counted_ns = share * (double)counts.enabled_ns;
  /* Each estimate is of the whole count so far, and may take some of the last one back. */
  uint64_t before = stock->counted_events;
  stock->counted_events = share == 1 ? counts.value : (uint64_t)((double)counts.value / share);
  return stock->counted_events > before ? (int64_t)(stock->counted_events - before) : 0;
}

uint64_t sampler_after_paying_for(const struct tare_sampler *sampler, uint64_t began_cpu_ns) {
  double cost = (double)(thread_cpu_ns() - began_cpu_ns);
  double budget = sampler->sampling.budget;
  return sampler->timeline.ns + (budget > 0 ? (uint64_t)(cost / (CLOCK_SHARE * budget)) : 0);
}

/* No record tells of the children that begin in a gap. */
static double read_clocks(struct tare_sampler *sampler, bool needs_census) {
  struct stock *stock = &sampler->stock;
  uint64_t began = thread_cpu_ns();
  if (needs_census) {
    family_threads(&sampler->family, NULL);
    stock->next_census_ns = sampler_after_paying_for(sampler, began) + (uint64_t)CENSUS_NS;
    began = thread_cpu_ns();
  }
  uint64_t cpu_ns = family_clock_read(&stock->clock, &sampler->family, sampler->timeline.ns);
  if (stock->clock.misses_children)
    sink_note(&sampler->sink,
              "A process ignores SIGCHLD, so Linux keeps no account of its children that have "
              "ended. The CPU time may be far too low, and the coverage too high. A fixed period "
              "or rate counts them all.");
  stock->next_reading_ns = sampler_after_paying_for(sampler, began);
  return (double)cpu_ns;
}

void sampler_start_clocks(struct tare_sampler *sampler) {
  read_clocks(sampler, true);
}

/* Without the counter, its last rate holds. Samples can be lost or throttled, and come second. */
static double estimated_events(const struct tare_sampler *sampler, double sampled_events) {
  if (sampler->sampling.mechanism == TARE_BY_TIMER) return sampler->usage.cpu_ns;
  if (sampler->streams.setting.periods[PART_SAMPLES] && sampler->stock.counted_ns == 0)
    return sampled_events;
  return sampler->usage.cpu_ns * habit_rate(sampler->steering.ledger.raw_events);
}

static void total_up_events(struct tare_sampler *sampler) {
  struct tare_sample_totals *totals = &sampler->sink.totals;
  const struct stock *stock = &sampler->stock;
  double cpu_ns = (double)totals->cpu_ns;
  totals->coverage = sampler->sampling.mechanism == TARE_BY_TIMER || stock->counted_ns >= cpu_ns
                         ? 1
                         : stock->counted_ns / cpu_ns;
  bool is_unknown = stock->is_incomplete || (totals->coverage <= 0 && stock->total.enabled_ns &&
                                             has_counter(sampler) && stock->events == 0);
  totals->events =
      is_unknown ? TARE_MISSING : (int64_t)stock->counted_events + (int64_t)stock->events;
}

/* ---- What it paid for ---- */

/* A timer and IBS interrupt in the kernel too, where this user's samples are then thrown away. */
static double interrupts_in_span(struct tare_sampler *sampler) {
  const struct tare_sampling *sampling = &sampler->sampling;
  uint64_t period = sampler->streams.setting.periods[PART_SAMPLES];
  bool is_filtered = !(sampling->flags & TARE_SAMPLE_KERNEL) && !sampling->rate &&
                     (sampling->mechanism == TARE_BY_TIMER || sampling->mechanism == TARE_BY_IBS);
  if (!is_filtered || !period || sampler->sink.totals.throttles) return sampler->usage.interrupts;
  double rate =
      sampling->mechanism == TARE_BY_TIMER ? 1 : sampler->steering.ledger.costs.event_rate;
  return sampler->usage.cpu_ns * rate / (double)period;
}

void sampler_start_switch_count(struct tare_sampler *sampler) {
  sampler->stock.unseen_switches = family_thread_sums(&sampler->family).switches;
  sampler->stock.switches_cpu_ns = sampler->sink.totals.cpu_ns;
  sampler->stock.next_switches_ns = sampler->timeline.ns + FIRST_SWITCH_COUNT_NS;
}

/* With its events open the program ran slower, so it now switches more often than they showed. */
static void follow_unseen_switches(struct tare_sampler *sampler) {
  struct stock *stock = &sampler->stock;
  if (sampler->timeline.ns < stock->next_switches_ns) return;
  uint64_t began = thread_cpu_ns();
  double switches = gain(&stock->unseen_switches, family_thread_sums(&sampler->family).switches);
  double cpu_ns =
      gain(&stock->switches_cpu_ns, sampler->sink.totals.cpu_ns + (uint64_t)sampler->usage.cpu_ns);
  ledger_add_switches(&sampler->steering.ledger, switches, cpu_ns);
  stock->next_switches_ns = sampler_after_paying_for(sampler, began) + (uint64_t)CENSUS_NS;
}

/* A thread that samples itself has no stream for switches that it did not ask for. */
static void count_switches(struct tare_sampler *sampler) {
  struct stock *stock = &sampler->stock;
  struct usage *span = &sampler->usage;
  uint64_t switches, end = sampler->timeline.ns;
  if (setting_needs_hooks(sampler->streams.setting, sampler->streams.on_cpus)) {
    if (!streams_find(&sampler->streams, PART_SWITCHES) &&
        host_thread_switches(sampler->family.only_thread, &switches) == 0)
      span->switches = gain(&stock->own_switches, switches);
    stock->hooks_off_ns = end + (uint64_t)LINGERING_NS;
  } else if (stock->hooks_off_ns > stock->time && span->elapsed_ns > 0) {
    follow_unseen_switches(sampler);
    double share = smaller((double)(stock->hooks_off_ns - stock->time) / span->elapsed_ns, 1);
    span->lingering_switches =
        share * span->cpu_ns * habit_rate(sampler->steering.ledger.raw_switches);
  }
}

/* In a gap, threads are taken to start as often as when they were last seen. */
static void count_later_tasks(struct tare_sampler *sampler) {
  struct setting setting = sampler->streams.setting;
  struct usage *span = &sampler->usage;
  if (setting_is_on_threads(setting, sampler->streams.on_cpus))
    sampler->stock.was_on_threads = true;
  else if (sampler->stock.was_on_threads)
    span->later_tasks = setting.periods[PART_TASKS]
                            ? span->tasks
                            : span->cpu_ns * habit_rate(sampler->steering.ledger.tasks);
}

static void count_marks(struct tare_sampler *sampler) {
  enum { RING_EFFORT = 200 }; /* for the recorder, in marks */
  const struct tare_sample_totals *totals = &sampler->sink.totals;
  struct usage *span = &sampler->usage;
  span->marks = gain(&sampler->stock.marks, totals->marks + totals->dropped_marks);
  span->first_marks = gain(&sampler->stock.first_marks, sampler->collector.first_marks);
  span->mark_rings = gain(&sampler->stock.mark_rings, sampler->collector.new_rings);
  span->marking_processes =
      gain(&sampler->stock.marking_processes, sampler->collector.new_processes);
  span->usages = gain(&sampler->stock.usages, sampler->collector.usages);
  span->mark_extras_ns = gain(&sampler->stock.mark_extras_ns, sampler->collector.extras_ns);
  span->records[PART_MARKS] =
      span->marks + span->first_marks + span->usages + RING_EFFORT * span->mark_rings;
}

static void count_unwinding(struct tare_sampler *sampler) {
  struct usage *span = &sampler->usage;
  double first_ns = 0, usual_ns = 0;
  for (size_t i = 0; i < sampler->streams.count; i++) {
    struct unwinding *sum = &sampler->sink.unwinding[i];
    enum part role = sampler->streams.items[i].role;
    span->unwound[role] += sum->count;
    span->unwinding_ns[role] += sum->ns;
    usual_ns += sum->ns;
    first_ns += sum->first_ns;
    *sum = (struct unwinding){0};
  }
  /* These are elapsed times, in which others may have had the CPU. */
  span->change_ns += smaller(first_ns, larger(span->recorder_ns - span->change_ns - usual_ns, 0));
}

/* A virtual PMU can lose an interrupt that comes while a thread's counter is switched. A CPU's
 * event is never set again after that. Its samples of all programs must otherwise cover this one's
 * count. */
static bool has_lost_an_interrupt(const struct tare_sampler *sampler, int64_t events) {
  const struct usage *usage = &sampler->usage;
  const struct tare_sample_totals *totals = &sampler->sink.totals;
  if (!sampler->streams.on_cpus || sampler->sampling.mechanism != TARE_BY_OVERFLOW ||
      events == TARE_MISSING || totals->throttles || totals->lost)
    return false;
  double period = (double)sampler->streams.setting.periods[PART_SAMPLES];
  double due = sampler->sampling.rate ? usage->cpu_ns * period / 2e9 : (double)events / period;
  return usage->records[PART_SAMPLES] + (double)sampler->streams.rings.count + 2 < 0.8 * due;
}

/* Costs that the caller gave are the caller's to answer for. */
static void check_costs(struct tare_sampler *sampler, bool is_counted) {
  enum { SKEW_NS = 1000000 }; /* between reading the rings and the clocks */
  struct ledger *ledger = &sampler->steering.ledger;
  struct usage calibrated = sampler->usage;
  calibrated.mark_extras_ns = 0;
  struct bill bill =
      bill_for(&ledger->costs, ledger->on_cpus, sampler->streams.setting, &calibrated);
  double most = sampler->usage.cpu_ns + (is_counted ? SKEW_NS : 2 * FAMILY_CLOCK_SLACK_NS);
  if (!sampler->costs_are_stored || !costs_refute(&ledger->costs, &bill, 1.5 * most)) return;
  calibration_forget(&sampler->sampling);
  sink_note(&sampler->sink,
            "By the stored calibration, recording cost more than all of the program's time. It "
            "will be made again. The costs of this run are only estimates.");
}

bool sampler_stock_is_due(const struct tare_sampler *sampler) {
  const struct ledger *ledger = &sampler->steering.ledger;
  struct setting setting = sampler->streams.setting;
  if (setting.periods[PART_TOTAL] || sampler->state != SAMPLER_RUNNING ||
      sampler->timeline.ns >= sampler->stock.next_reading_ns)
    return true;
  struct bill bill = bill_for(&ledger->costs, ledger->on_cpus, setting, &sampler->usage);
  return bill_sum(&bill) > ALARM_NS * sampler->sampling.budget;
}

void sampler_take_stock(struct tare_sampler *sampler) {
  struct tare_sample_totals *totals = &sampler->sink.totals;
  struct stock *stock = &sampler->stock;
  struct usage *usage = &sampler->usage;
  struct setting setting = sampler->streams.setting;
  bool is_counted = setting.periods[PART_TOTAL], is_gap = !setting.periods[PART_SAMPLES];
  struct tare_span span = {RECORD_OF(span, TARE_RECORD_SPAN),
                           stock->time,
                           streams_open_bits(&sampler->streams),
                           0,
                           TARE_MISSING,
                           0};
  span.record.time = sampler->state == SAMPLER_RUNNING ? sampler->timeline.ns : sampler->stop_ns;
  usage->elapsed_ns = span.record.time > span.since ? (double)(span.record.time - span.since) : 0;
  if (is_counted)
    span.events = read_counter(sampler);
  else
    usage->cpu_ns = read_clocks(sampler, is_gap && (sampler->state != SAMPLER_RUNNING ||
                                                    sampler->timeline.ns >= stock->next_census_ns));
  span.cpu_ns = (uint64_t)usage->cpu_ns;
  double sampled_events = gain(&stock->sampled_events, totals->sampled_events);
  usage->events =
      span.events == TARE_MISSING ? estimated_events(sampler, sampled_events) : (double)span.events;
  if (!is_counted || !has_counter(sampler)) stock->events += usage->events;
  usage->interrupts = interrupts_in_span(sampler);
  count_switches(sampler);
  count_later_tasks(sampler);
  count_marks(sampler);
  usage->carries_probes = setting.periods[PART_BEGINS] &&
                          !streams_find(&sampler->streams, PART_BEGINS)->described.on_cpus;
  check_costs(sampler, is_counted);
  stock->is_stalled = has_lost_an_interrupt(sampler, span.events);
  const struct ledger *ledger = &sampler->steering.ledger;
  struct bill bill = bill_for(&ledger->costs, ledger->on_cpus, setting, usage);
  span.cost_ns =
      (uint64_t)larger(bill_sum(&bill) - bill.samples - bill.user_states - bill.marks, 0);
  sink_put(&sampler->sink, &span.record);

  totals->cpu_ns += span.cpu_ns;
  totals->gap_cpu_ns += is_gap ? span.cpu_ns : 0;
  totals->elapsed_ns = span.record.time - sampler->start_ns;
  total_up_events(sampler);
  sampler_charge_recorder(sampler);
  count_unwinding(sampler);
  steering_take(&sampler->steering, setting, usage);
  steering_account(&sampler->steering, totals);
  stock->time = span.record.time;
  *usage = (struct usage){0};
}
