/* Changes a running sampler's streams: new periods, fewer streams, and the two ends of a gap. */
#include <errno.h>
#include <signal.h>

#include "sampling/preexisting.h"
#include "sampling/probe_hits.h"
#include "sampling/sampler.h"

static void note_failure(struct tare_sampler *sampler, int error) {
  if (error) sink_note(&sampler->sink, "Samples may be missing: %s", tare_last_error());
}

static void charge_change(struct tare_sampler *sampler) {
  sampler->activity.change_ns += sampler_charge_recorder(sampler);
}

/* The set of streams never changes within a span. */
static void end_span_before(struct tare_sampler *sampler, struct setting next) {
  struct setting now = sampler->streams.setting;
  if (!next.periods[PART_SAMPLES]) note_failure(sampler, streams_disable(&sampler->streams));
  sampler_empty_rings(sampler);
  if (!next.periods[PART_SAMPLES]) sampler_put_last_losses(sampler);
  /* The next burst must know every process. */
  sampler->last_span.next_scan_ns = 0;
  charge_change(sampler);
  sampler_end_span(sampler);
  if (now.periods[PART_TOTAL] && !next.periods[PART_TOTAL]) sampler_start_clocks(sampler);
  bool on_cpus = sampler->streams.on_cpus;
  if (setting_needs_hooks(now, on_cpus) && !setting_needs_hooks(next, on_cpus))
    sampler_start_switch_count(sampler);
}

static void note_new_periods(struct tare_sampler *sampler, struct setting before) {
  struct tare_sample_totals *totals = &sampler->sink.totals;
  const uint64_t *periods = sampler->streams.setting.periods;
  if (!periods[PART_SAMPLES] || (periods[PART_SAMPLES] == before.periods[PART_SAMPLES] &&
                                 periods[PART_FAULTS] == before.periods[PART_FAULTS]))
    return;
  totals->period_changes += periods[PART_SAMPLES] != totals->period;
  totals->period = periods[PART_SAMPLES];
  sampler->periods_are_new = true;
  sampler->periods_since_ns = sampler->timeline.ns;
}

void sampler_update_shares(struct tare_sampler *sampler) {
  const struct streams *streams = &sampler->streams;
  for (size_t i = 0; i < streams->count; i++)
    sampler->control.shares[streams->items[i].role] = streams->items[i].described.share;
  if (streams->wait_refusal[0])
    sink_note(&sampler->sink, "Waits may lack their stacks or wakers: %s", streams->wait_refusal);
}

static int make_change(struct tare_sampler *sampler, struct setting setting, bool renews_all) {
  struct streams *streams = &sampler->streams;
  struct setting before = streams->setting;
  struct stream_change change = {setting, renews_all, .inherit = sampler->first_change.inherit};
  int error = streams_prepare(streams, &sampler->family, change);
  sampler_update_shares(sampler);
  if (error) return error;
  if (!settings_have_same_streams(before, setting)) end_span_before(sampler, setting);
  if (renews_all && before.periods[PART_BEGINS]) sampler_empty_rings(sampler);
  if (renews_all || !setting.periods[PART_BEGINS] || !setting.periods[PART_SWITCHES])
    probe_hits_break(&sampler->waits.threads, sampler->timeline.ns, &sampler->sink);
  if (!setting.periods[PART_SWITCHES]) waits_clear(&sampler->waits);
  note_failure(sampler, streams_commit(streams, change));
  if (!setting.periods[PART_SAMPLES]) {
    rings_close(&streams->rings);
    sampler->sink.totals.gaps++;
  } else if (!before.periods[PART_SAMPLES] || renews_all) {
    /* Only now is it certain that every later child has a record. */
    if (streams->on_cpus) family_threads(&sampler->family, NULL);
    if (sampler->sampling.flags & TARE_SAMPLE_MAPPINGS)
      preexisting_describe(&sampler->family, sampler->timeline.ns, &sampler->sink);
  }
  note_new_periods(sampler, before);
  return 0;
}

int sampler_change(struct tare_sampler *sampler, struct setting setting) {
  return make_change(sampler, setting, false);
}

void sampler_note_closed_streams(struct tare_sampler *sampler, struct setting before,
                                 struct setting after) {
  const uint64_t *now = after.periods;
  if (!now[PART_SAMPLES]) return;
  if (before.periods[PART_FAULTS] && !now[PART_FAULTS])
    sink_note(&sampler->sink,
              "Page faults were too many for the budget, and were not sampled all the time.");
  if (before.periods[PART_SWITCHES] && !now[PART_SWITCHES] &&
      sampler->sampling.flags & TARE_SAMPLE_SWITCHES)
    sink_note(&sampler->sink,
              "Context switches were too many for the budget, and were not recorded all the time.");
}

/* Opens the streams anew after a lost interrupt. The total's counter stays closed, since switching
 * it is what loses interrupts. */
static void restart_stalled(struct tare_sampler *sampler) {
  struct setting setting = sampler->streams.setting;
  setting.periods[PART_TOTAL] = 0;
  note_failure(sampler, make_change(sampler, setting, true));
  charge_change(sampler);
}

void sampler_follow_budget(struct tare_sampler *sampler) {
  if (sampler->last_span.is_stalled) {
    restart_stalled(sampler);
    return;
  }
  struct setting before = sampler->streams.setting, setting = before;
  if (!budget_decide(&sampler->control, &setting)) return;
  uint64_t began = thread_cpu_ns();
  int error = make_change(sampler, setting, false);
  if (error && error != -ESRCH)
    sink_note(&sampler->sink, "Sampling could not follow the program: %s", tare_last_error());
  sampler_note_closed_streams(sampler, before, sampler->streams.setting);
  charge_change(sampler);
  budget_changed(&sampler->control, before, sampler->streams.setting,
                 (double)(sampler->own_cpu_ns - began));
}

bool sampler_reopen_for_late_threads(struct tare_sampler *sampler) {
  struct targets *late_threads = &sampler->streams.late_threads;
  bool is_there = false;
  for (size_t i = 0; i < late_threads->count; i++)
    is_there |= kill(late_threads->items[i].pid, 0) == 0 || errno != ESRCH;
  late_threads->count = 0;
  if (!is_there || sampler->control.mode != MODE_STEADY) return false;
  sampler_charge_recorder(sampler);
  make_change(sampler, sampler->streams.setting, true);
  charge_change(sampler);
  return true;
}
