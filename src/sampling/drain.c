/* A drain empties a sampler's rings and mark buffers, lets the budget change the streams, and
 * chooses the time of the next drain. */
#include <errno.h>
#include <unistd.h>

#include "kernel/host.h"
#include "sampling/preexisting.h"
#include "sampling/sampler.h"
#include "support/arithmetic.h"
#include "support/error.h"

#define TIDYING_NS UINT64_C(200000000)
#define SHORTEST_USUAL_WAIT_NS 2e6
#define LONGEST_WAIT_NS 5e8
#define SHORTEST_WAIT_NS 5e4
#define FASTEST_EVENT_RATE 4.0 /* a nanosecond, until the program has shown its own */

/* Notes an event that was counted but gave too few samples. The kernel opens such events without an
 * error, and does not report that a new thread's event found no counter. */
static void note_missing_samples(struct tare_sampler *sampler) {
  /* PEBS does not count the cycles that its records take, which show only beside a short period. */
  enum { TELLING_PERIODS = 100, LONG_PEBS_PERIOD = 10000 };
  const struct tare_sample_totals *totals = &sampler->sink.totals;
  int mechanism = sampler->sampling.mechanism;
  bool is_pebs = mechanism == TARE_BY_PEBS || mechanism == TARE_BY_BATCHED_PEBS;
  if (totals->lost || totals->gaps || !totals->period ||
      totals->events / TELLING_PERIODS <= (int64_t)totals->period)
    return;
  bool samples_cover_all =
      is_pebs ? totals->period >= LONG_PEBS_PERIOD : mechanism == TARE_BY_OVERFLOW;
  if (is_pebs && !totals->samples)
    sink_note(&sampler->sink,
              "The event occurred, but PEBS recorded nothing. Before Ice Lake it takes only some "
              "events, and it may need a counter that another program holds. Sample without asking "
              "for precision.");
  else if (samples_cover_all && !totals->throttles && !sampler->skipped_samples &&
           totals->sampled_events < (uint64_t)totals->events / 2)
    sink_note(&sampler->sink,
              "The samples stand for only %.0f%% of the events that were counted. Short-lived "
              "threads end before their period does, and an emulator may not interrupt.",
              100 * (double)totals->sampled_events / (double)totals->events);
}

/* Where every interrupt is slow, tare cannot keep the kernel from lowering its limit. */
static void note_lowered_limit(struct tare_sampler *sampler) {
  long before = (long)sampler->sampling.max_rate;
  long now = host_setting("perf_event_max_sample_rate", before);
  if (now < before)
    sink_note(&sampler->sink,
              "Meanwhile kernel.perf_event_max_sample_rate fell from %ld to %ld. The kernel lowers "
              "it, until it is set again, when the counters' interrupts take long. Samples of "
              "cpu-clock never cause that.",
              before, now);
}

/* It is rounded up to a number that one would type. */
static void suggest_budget(struct tare_sampler *sampler, struct recent_rate need,
                           const char *purpose) {
  const double margin = 1.2, least_missed = 0.1;
  if (need.base_ns <= least_missed * sampler->control.model.cpu_ns) return;
  double percent = 100 * larger(margin * rate_of(need), 2 * sampler->sampling.budget);
  percent = percent < 10 ? rounded_up(percent) : 5 * rounded_up(percent / 5);
  if (percent > 100)
    sink_note(&sampler->sink, "To see %s would take a fixed rate, and much of the program's time.",
              purpose);
  else
    sink_note(&sampler->sink, "To see %s would take a budget of about %.0f%%, or a fixed rate.",
              purpose, percent);
}

static void put_last_notes(struct tare_sampler *sampler) {
  note_missing_samples(sampler);
  note_lowered_limit(sampler);
  if (sampler->probes.size && !sampler->sink.totals.marks)
    sink_note(&sampler->sink,
              "No probe was hit. The program may have been idle, run another copy of the file, or "
              "have the function inlined.");
  suggest_budget(sampler, sampler->control.budget_for_probes, "all requests");
  suggest_budget(sampler, sampler->control.budget_for_waits,
                 "where every request waits and who wakes it");
}

static void put_periods(struct tare_sampler *sampler) {
  if (!sampler->periods_are_new) return;
  struct tare_periods periods = {RECORD_OF(periods, TARE_RECORD_PERIOD),
                                 sampler->sink.totals.period,
                                 sampler->streams.setting.periods[PART_FAULTS]};
  periods.record.time = sampler->periods_since_ns;
  sampler->periods_are_new = false;
  sink_put(&sampler->sink, &periods.record);
}

/* When a PEBS buffer fills, the kernel treats the interrupt as one slow sample, and lowers the
 * whole machine's sample rate. So the next drain must come before that. */
static double batch_wait_ns(const struct tare_sampler *sampler) {
  const struct cost_model *model = &sampler->control.model;
  double period = (double)sampler->streams.setting.periods[PART_SAMPLES];
  if (!sampler->sampling.batch || period == 0) return LONGEST_WAIT_NS;
  /* Other programs run on a CPU too, and in all modes. */
  double rate =
      larger(rate_of(model->events), model->limits.has_echo ? model->costs.event_rate : 0);
  return (double)sampler->sampling.batch * period / (rate > 0 ? rate : FASTEST_EVENT_RATE);
}

void sampler_choose_wait(struct tare_sampler *sampler) {
  double wait = smaller(sampler->usual_wait_ns, batch_wait_ns(sampler));
  sampler->wait_ns = larger(
      smaller(wait, budget_wait_ns(&sampler->control, sampler->streams.setting)), SHORTEST_WAIT_NS);
}

/* Early drains come soon, to learn the program's rates. Later ones come as seldom as the mark
 * buffers allow, and for a small budget more seldom still. */
static void follow_mark_buffers(struct tare_sampler *sampler, double waited_ns) {
  double budget = sampler->sampling.budget, fullest = sampler->collector.fullest;
  double wait = smaller(2 * sampler->usual_wait_ns, budget > 0 ? larger(1e6 / budget, 2e7) : 5e7);
  if (fullest > 0) wait = smaller(wait, smaller(waited_ns, sampler->usual_wait_ns) * 0.2 / fullest);
  sampler->usual_wait_ns = smaller(larger(wait, SHORTEST_USUAL_WAIT_NS), LONGEST_WAIT_NS);
}

/* Returns whether that changed the streams. */
static bool tidy(struct tare_sampler *sampler) {
  bool is_due = sampler->timeline.ns >= sampler->next_tidying_ns;
  family_forget_ended(&sampler->family, is_due);
  if (is_due) sampler->next_tidying_ns = sampler->timeline.ns + TIDYING_NS;
  if (sampler->sampling.flags & TARE_SAMPLE_MARKS) collector_search(&sampler->collector);
  return is_due && sampler_reopen_for_late_threads(sampler);
}

static bool may_lack_evidence(const struct tare_sampler *sampler) {
  const uint64_t *periods = sampler->streams.setting.periods;
  return sampler->control.mode != MODE_STEADY || !periods[PART_SWITCHES] || !periods[PART_FAULTS] ||
         !(sampler->sampling.flags & TARE_SAMPLE_SWITCHES);
}

static void put_beginning(struct tare_sampler *sampler) {
  uint64_t flags = sampler->sampling.flags;
  sink_give_notes(&sampler->sink, sampler->start_ns);
  if (flags & TARE_SAMPLE_MAPPINGS && !(flags & TARE_SAMPLE_ON_EXEC))
    preexisting_describe(&sampler->family, sampler->start_ns, &sampler->sink);
  put_periods(sampler);
  sampler->activity.change_ns += sampler_charge_recorder(sampler);
}

/* No record tells that a process has been moved into a cgroup. */
static void add_new_cgroup_members(struct tare_sampler *sampler) {
  struct family *family = &sampler->family;
  if (sampler->timeline.ns < sampler->next_cgroup_scan_ns) return;
  uint64_t began = thread_cpu_ns();
  size_t known = family->count;
  family->find_members(family);
  sampler->next_cgroup_scan_ns = sampler_after_paying_for(sampler, began);
  if (family->count == known) return;
  struct family fresh = {.members = family->members + known, .count = family->count - known};
  struct setting setting = sampler->streams.setting;
  if (!setting.periods[PART_SAMPLES]) return;
  if (sampler->sampling.flags & TARE_SAMPLE_MAPPINGS)
    preexisting_describe(&fresh, sampler->timeline.ns, &sampler->sink);
  for (size_t i = 0; i < fresh.count && setting_is_on_threads(setting, true); i++)
    targets_add(&sampler->streams.late_threads, (struct target){fresh.members[i].pid, -1});
}

static void drain(struct tare_sampler *sampler) {
  bool is_running = sampler->state == SAMPLER_RUNNING;
  uint64_t last_drain_ns = sampler->timeline.ns;
  if (sampler->sink.totals.drains++ == 0) put_beginning(sampler);
  sampler->activity.records[PART_DRAINS]++;
  if (sampler->family.cgroup) add_new_cgroup_members(sampler);
  sampler_empty_rings(sampler);
  collector_drain(&sampler->collector);
  waits_settle(&sampler->waits, sampler->timeline.ns);
  follow_mark_buffers(sampler, (double)(sampler->timeline.ns - last_drain_ns));
  if (!is_running) sampler_put_last_losses(sampler);
  /* One change a drain, as the rings hold records of at most two openings of a stream. */
  bool has_changed = is_running && tidy(sampler);
  if (sampler_span_is_due(sampler)) {
    sampler_end_span(sampler);
    if (is_running && !has_changed) sampler_follow_budget(sampler);
  }
  if (is_running && sampler->sink.totals.marks)
    collector_want_usage(&sampler->collector, may_lack_evidence(sampler));
  if (!is_running) put_last_notes(sampler);
  put_periods(sampler);
  sink_give_notes(&sampler->sink, sampler->timeline.ns);
  sampler_choose_wait(sampler);
  if (!is_running) sampler->state = SAMPLER_DRAINED;
}

/* A long time between drains comes from one-off work, such as opening a file. It is charged, but
 * does not count as the usual cost of a drain. */
static void charge_time_between_drains(struct tare_sampler *sampler) {
  const double longest_usual_ns = 2e5;
  double ns = sampler_charge_recorder(sampler);
  if (sampler->state == SAMPLER_RUNNING)
    sampler->activity.change_ns += larger(ns - longest_usual_ns, 0);
}

int tare_sampler_drain(struct tare_sampler *sampler, tare_record_visitor visit, void *context) {
  if (!sampler || sampler->state == SAMPLER_OPEN)
    return fail(-EINVAL, "the sampler has not been started. Call tare_sampler_start() first.");
  if (sampler->owner != getpid())
    return fail(-EPERM, "this sampler belongs to the process before a fork. Open a new one.");
  if (sampler->state == SAMPLER_DRAINED) return 0;
  bool has_own_thread = sampler->sampling.flags & TARE_SAMPLE_OWN_THREAD;
  if (has_own_thread)
    charge_time_between_drains(sampler);
  else
    sampler->own_cpu_ns = thread_cpu_ns();
  struct sink *sink = &sampler->sink;
  sink->visit = visit, sink->context = context, sink->error = 0;
  drain(sampler);
  sampler_charge_recorder(sampler);
  sink->visit = NULL;
  return sink->error;
}
