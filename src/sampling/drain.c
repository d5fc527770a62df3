/* Empties a sampler's rings and mark buffers. */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "sampling/sampler.h"
#include "support/arithmetic.h"
#include "support/error.h"

enum { TIDYING_NS = 200000000, SHORTEST_WAIT_MS = 2, LONGEST_WAIT_MS = 500, USUAL_WAIT_MS = 50 };

static const struct record_layout *layout_of(const struct tare_sampler *sampler, uint64_t id) {
  const struct stream *streams[] = {&sampler->samples.current, &sampler->side_band,
                                    &sampler->faults.current, &sampler->samples.retired,
                                    &sampler->faults.retired};
  for (size_t i = 0; i < sizeof streams / sizeof(struct stream *); i++)
    if (stream_has_id(streams[i], id)) return &streams[i]->layout;
  return &sampler->side_band.layout;
}

static void take_note_of(struct tare_sampler *sampler, struct decoded *decoded) {
  struct tare_sample_totals *totals = &sampler->sink.totals;
  union any_record *as = &decoded->as;
  switch (as->record.type) {
    case TARE_RECORD_SAMPLE:
      totals->samples++;
      totals->sampled_events += as->sample.period;
      break;
    case TARE_RECORD_FAULT:
      totals->fault_samples++;
      sampler->usage.faults += (double)as->sample.period;
      break;
    case TARE_RECORD_SWITCH_OUT:
      totals->switches++;
      break;
    case TARE_RECORD_THROTTLE:
      totals->throttles++;
      break;
    case TARE_RECORD_LOST:
      totals->lost += as->gap.count;
      as->gap.since = sampler->ring->last_time;
      break;
    case TARE_RECORD_MAPPING:
      if (decoded->inode) identify_mapping(&as->mapping, decoded->inode, decoded->build_id);
      break;
    case TARE_RECORD_FORK:
      if (as->record.pid != as->task.parent_pid && !sampler->family.only_thread)
        family_add(&sampler->family, as->record.pid);
      break;
    case TARE_RECORD_EXEC: {
      struct member *member = family_find(&sampler->family, as->record.pid);
      if (member) *member = (struct member){.pid = member->pid};
      break;
    }
    case TARE_RECORD_EXIT:
      collector_thread_ended(&sampler->collector, as->record.tid);
      break;
    default:
      break;
  }
}

static void take_record(const struct perf_event_header *raw, void *context) {
  struct tare_sampler *sampler = context;
  struct tare_record *record = &sampler->decoded.as.record;
  if (!decode_record(raw, layout_of(sampler, decode_event_id(raw)), &sampler->decoded)) {
    sampler->sink.totals.lost += raw->type == PERF_RECORD_SAMPLE;
    return;
  }
  record->cpu = sampler->ring->cpu;
  record->time = record->flags & TARE_ROUGH_TIME
                     ? sampler->timeline.ns
                     : timeline_from_kernel(&sampler->timeline, record->time);
  if (raw->type == PERF_RECORD_LOST) sampler->ring_losses += sampler->decoded.as.gap.count;
  take_note_of(sampler, &sampler->decoded);
  if (!(record->flags & TARE_ROUGH_TIME)) sampler->ring->last_time = record->time;
  sink_put(&sampler->sink, record);
}

static void drain_rings(struct tare_sampler *sampler) {
  for (size_t i = 0; i < sampler->rings.count; i++) {
    sampler->ring = &sampler->rings.items[i];
    if (!sampler->ring->last_time) sampler->ring->last_time = sampler->start_ns;
    if (!ring_drain(&sampler->ring->ring, &sampler->scratch, take_record, sampler))
      sink_note(&sampler->sink,
                "The kernel's buffer held a damaged record, and some after it are missing.");
  }
}

/* Recent kernels also count as lost the samples that they skip when those come too fast. That
 * leaves no gap among the other records. */
static void note_skipped(struct tare_sampler *sampler, uint64_t skipped) {
  sampler->skipped_samples = skipped;
  if (skipped > sampler->sink.totals.samples / 100)
    sink_note(&sampler->sink,
              "The kernel skipped %" PRIu64
              " samples although the ring had room. Shares leave "
              "them out. Use a longer period, or a budget.",
              skipped);
}

/* The kernel tells of a loss only ahead of the next record, so the last loss is never told. */
static void put_last_losses(struct tare_sampler *sampler) {
  struct stream_counts samples = stream_read(&sampler->samples.current);
  if (samples.was_evicted)
    sink_note(&sampler->sink, "Sampling stopped early, as other programs held all the counters.");
  uint64_t lost = sampler->retired_losses + samples.lost +
                  stream_read(&sampler->faults.current).lost +
                  stream_read(&sampler->side_band).lost;
  if (!sampler->side_band.counts_losses)
    sink_note(&sampler->sink,
              "Before Linux 6.0, records that are lost at the very end go uncounted.");
  if (lost <= sampler->ring_losses) return;
  struct tare_gap gap = {RECORD_OF(gap, TARE_RECORD_LOST), sampler->stop_ns,
                         lost - sampler->ring_losses};
  gap.record.time = sampler->stop_ns;
  bool was_full = false;
  for (size_t i = 0; i < sampler->rings.count; i++) {
    const struct cpu_ring *ring = &sampler->rings.items[i];
    if (!ring_may_hide_a_loss(&ring->ring)) continue;
    was_full = true;
    if (ring->last_time < gap.since) gap.since = ring->last_time;
  }
  if (!was_full) {
    note_skipped(sampler, gap.count);
    return;
  }
  sampler->sink.totals.lost += gap.count;
  sink_put(&sampler->sink, &gap.record);
}

/* The kernel opens such events without complaint, and does not tell of a new thread's eviction. */
static void note_missing_samples(struct tare_sampler *sampler) {
  /* PEBS does not count the cycles that its records take, which show only beside a short period. */
  enum { TELLING_PERIODS = 100, LONG_PEBS_PERIOD = 10000 };
  const struct tare_sample_totals *totals = &sampler->sink.totals;
  int mechanism = sampler->sampling.mechanism;
  bool is_pebs = mechanism == TARE_BY_PEBS || mechanism == TARE_BY_BATCHED_PEBS;
  if (totals->lost || !totals->period ||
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

static void put_periods(struct tare_sampler *sampler) {
  if (!sampler->periods_are_new) return;
  struct tare_periods periods = {RECORD_OF(periods, TARE_RECORD_PERIOD),
                                 sampler->sink.totals.period, sampler->periods.fault};
  periods.record.time = sampler->periods_since_ns;
  sampler->periods_are_new = false;
  sink_put(&sampler->sink, &periods.record);
}

/* Early drains come soon, to learn the program's rates. Later ones come as seldom as the mark
 * buffers allow, and for a small budget more seldom still. */
static void choose_wait(struct tare_sampler *sampler) {
  double budget = sampler->sampling.budget, fullest = sampler->collector.fullest;
  double wait =
      smaller(2.0 * sampler->wait_ms, budget > 0 ? larger(0.4 / budget, 20) : USUAL_WAIT_MS);
  if (fullest > 0) wait = smaller(wait, sampler->wait_ms * 0.125 / fullest);
  sampler->wait_ms = (int)smaller(larger(wait, SHORTEST_WAIT_MS), LONGEST_WAIT_MS);
}

static void tidy(struct tare_sampler *sampler) {
  if (sampler->timeline.ns >= sampler->next_tidying_ns) {
    family_forget_ended(&sampler->family);
    sampler->next_tidying_ns = sampler->timeline.ns + TIDYING_NS;
  }
  if (sampler->sampling.flags & TARE_SAMPLE_MARKS) collector_search(&sampler->collector);
}

int tare_sampler_drain(struct tare_sampler *sampler, tare_record_visitor visit, void *context) {
  if (!sampler || sampler->state == SAMPLER_OPEN)
    return fail(-EINVAL, "the sampler has not been started. Call tare_sampler_start() first.");
  if (sampler->owner != getpid())
    return fail(-EPERM, "this sampler belongs to the process before a fork. Open a new one.");
  if (sampler->state == SAMPLER_DRAINED) return 0;
  uint64_t flags = sampler->sampling.flags;
  if (!(flags & TARE_SAMPLE_OWN_THREAD)) sampler->own_cpu_ns = thread_cpu_ns();
  struct sink *sink = &sampler->sink;
  sink->visit = visit, sink->context = context, sink->error = 0;
  timeline_update(&sampler->timeline,
                  sampler->mechanism.uses_scheduler_clock ? sampler->rings.items->ring.page : NULL);

  if (sink->totals.drains++ == 0) {
    sink_give_notes(sink, sampler->start_ns);
    if (flags & TARE_SAMPLE_MAPPINGS && !(flags & TARE_SAMPLE_ON_EXEC))
      family_describe(&sampler->family, sampler->start_ns, sink);
  }
  put_periods(sampler);
  drain_rings(sampler);
  collector_drain(&sampler->collector);
  if (sampler->state == SAMPLER_STOPPED)
    put_last_losses(sampler);
  else
    tidy(sampler);
  sampler_take_stock(sampler);
  if (sampler->state == SAMPLER_STOPPED) note_missing_samples(sampler);
  sink_give_notes(sink, sampler->timeline.ns);
  choose_wait(sampler);
  if (sampler->state == SAMPLER_STOPPED) sampler->state = SAMPLER_DRAINED;
  sink->visit = NULL;
  return sink->error;
}
