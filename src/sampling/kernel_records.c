/* Takes the program's records from the rings, and drops those of other programs.
 *
 * The rings are read in order of time. On whole CPUs, only the record of a fork tells whose a new
 * process is, and it may be in another ring than the process's own. A stack needs the mappings of
 * its time, and a thread may begin a wait or a request on one CPU and end it on another. */
#include <inttypes.h>
#include <string.h>

#include "sampling/probe_hits.h"
#include "sampling/sampler.h"

/* A record that is further ahead has a false time, and must not hold its ring up. */
#define LATEST_NS UINT64_C(1000000000)

struct ring_pass {
  struct tare_sampler *sampler;
  struct cpu_ring *ring;
  uint64_t until;
  uint64_t lost;
  bool is_for_waits; /* the ring is */
  bool follows_waits;
};

static enum cost_part part_of(const struct streams *streams, const struct perf_event_header *raw,
                              const struct record_layout *layout) {
  if (raw->type == PERF_RECORD_SAMPLE) return streams->items[layout->stream].role;
  bool is_switch = raw->type == PERF_RECORD_SWITCH || raw->type == PERF_RECORD_SWITCH_CPU_WIDE;
  return is_switch ? PART_SWITCHES : PART_TASKS;
}

/* ---- Whose a record is ---- */

static struct author author_of(const struct perf_event_header *raw,
                               const struct record_layout *layout) {
  const uint64_t *words = (const void *)raw;
  size_t count = raw->size / sizeof *words, size = layout->fields & PERF_SAMPLE_TIME ? 2 : 1;
  struct author author = {0};
  if (count < size + (raw->type == PERF_RECORD_SAMPLE ? 3 : 2)) return author;
  const uint64_t *at = raw->type == PERF_RECORD_SAMPLE ? words + 3 : words + count - 1 - size;
  memcpy(&author, at, sizeof *at);
  if (size == 2) author.time = at[1];
  return author;
}

/* A thread's last batch is emptied as it leaves its CPU for good, when it may have no id any more.
 * Any switch empties a batch, so samples from before the last exit are of the thread that exited.
 */
static struct author with_lost_ids(struct author author, struct author last_exit) {
  if (author.tid != -1 || author.time > last_exit.time || !last_exit.tid) return author;
  return (struct author){last_exit.pid, last_exit.tid, author.time};
}

static bool is_about_the_cpu(const struct perf_event_header *raw) {
  return raw->type == PERF_RECORD_LOST || raw->type == PERF_RECORD_LOST_SAMPLES ||
         raw->type == PERF_RECORD_THROTTLE;
}

/* A new process cannot be the member that had its id before. */
static void follow_fork(struct family *family, const struct perf_event_header *raw) {
  struct {
    struct perf_event_header header;
    int32_t pid, parent_pid;
  } fork;
  if (raw->size < sizeof fork || family->only_thread) return;
  memcpy(&fork, raw, sizeof fork);
  if (fork.pid == fork.parent_pid) return;
  bool is_ours = family_has(family, fork.parent_pid);
  const struct family_member *known = family_find(family, fork.pid);
  /* /proc may have shown the child before its record is read. With -a or -G, a member's parent need
   * not be one. */
  if (known && ((!is_ours && !family->find_members) || known->has_exited || known->is_gone))
    family_remove(family, fork.pid);
  if (is_ours) family_add_child(family, fork.parent_pid, fork.pid);
}

static bool is_the_programs(struct tare_sampler *sampler, const struct perf_event_header *raw,
                            struct author author) {
  const struct family *family = &sampler->family;
  if (!family_has(family, author.pid)) return false;
  if (family->only_thread) return author.tid == family->only_thread;
  if (raw->type == PERF_RECORD_COMM && raw->misc & PERF_RECORD_MISC_COMM_EXEC)
    sampler->awaits_exec = false;
  return !sampler->awaits_exec;
}

/* ---- What it tells ---- */

static bool maps_a_file(const struct perf_event_header *raw) {
  enum { INODE_WORD = 6 };
  const uint64_t *words = (const void *)raw;
  return raw->misc & PERF_RECORD_MISC_MMAP_BUILD_ID ||
         (raw->size > INODE_WORD * sizeof *words && words[INODE_WORD]);
}

/* Counts the record towards the span's cost. Returns whether it should also be recorded. */
static bool charge(struct tare_sampler *sampler, const struct perf_event_header *raw,
                   const struct record_layout *layout, enum cost_part part) {
  struct activity *activity = &sampler->activity;
  if (part == PART_SWITCHES) {
    activity->switches += (raw->misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
    return sampler->sampling.flags & TARE_SAMPLE_SWITCHES;
  }
  activity->interrupts += part == PART_SAMPLES;
  activity->fault_samples += part == PART_FAULTS;
  activity->user_states += part == PART_USER_STATE;
  activity->wait_stacks += part == PART_WAITS;
  activity->waker_stacks += part == PART_WAKERS && layout->fields & PERF_SAMPLE_CALLCHAIN;
  activity->tasks += raw->type == PERF_RECORD_FORK;
  if (raw->type != PERF_RECORD_MMAP2) return true;
  *(maps_a_file(raw) ? &activity->file_mappings : &activity->memory_mappings) += 1;
  return !(raw->misc & PERF_RECORD_MISC_MMAP_DATA);
}

static void take_note_of_task(struct tare_sampler *sampler, const struct tare_record *record) {
  if (record->type == TARE_RECORD_EXIT) collector_thread_ended(&sampler->collector, record->tid);
  if (record->type == TARE_RECORD_EXIT && record->pid != record->tid) return;
  struct family_member *member = family_find(&sampler->family, record->pid);
  if (!member) return;
  if (record->type == TARE_RECORD_EXIT) member->has_exited = true;
  if (record->type != TARE_RECORD_EXIT) member->maps_hash = 0;
  if (record->type == TARE_RECORD_EXEC)
    member->has_marks = false, member->next_search = member->backoff = 0;
}

static void take_note_of(struct ring_pass *ring_pass, struct decoded *decoded) {
  struct tare_sampler *sampler = ring_pass->sampler;
  struct tare_sample_totals *totals = &sampler->sink.totals;
  union any_record *as = &decoded->as;
  switch (as->record.type) {
    case TARE_RECORD_SAMPLE:
      totals->samples++;
      totals->sampled_events += as->sample.period;
      if (as->sample.kernel_depth > 1) sampler->activity.kernel_frames += as->sample.kernel_depth;
      break;
    case TARE_RECORD_FAULT:
      totals->fault_samples++;
      sampler->activity.faults += (double)as->sample.period;
      break;
    case TARE_RECORD_SWITCH_OUT:
      totals->switches++;
      break;
    case TARE_RECORD_THROTTLE:
      totals->throttles++;
      break;
    case TARE_RECORD_LOST:
      totals->lost += as->gap.count;
      ring_pass->lost += as->gap.count;
      as->gap.since =
          ring_pass->ring->last_time ? ring_pass->ring->last_time : sampler->last_span.time;
      waits_break(&sampler->waits);
      probe_hits_break(&sampler->waits.threads, as->record.time, &sampler->sink);
      break;
    case TARE_RECORD_MAPPING:
      if (decoded->inode) identify_mapping(&as->mapping, decoded->inode, decoded->build_id);
      take_note_of_task(sampler, &as->record);
      break;
    case TARE_RECORD_EXEC:
    case TARE_RECORD_EXIT:
      waits_take_departure(&sampler->waits, &as->record);
      take_note_of_task(sampler, &as->record);
      break;
    default:
      break;
  }
}

static void take_waker(struct tare_sampler *sampler, const struct tare_sample *sample) {
  struct wake_up wake_up = {.by_program = family_has(&sampler->family, sample->record.pid)};
  wake_up.woken = wake_trace_read(&sampler->streams.wake_trace, sample->bytes, sample->byte_count,
                                  &wake_up.by_interrupt);
  waits_take_waker(&sampler->waits, sample, wake_up);
}

static void take_hit(struct tare_sampler *sampler, const struct tare_sample *hit) {
  struct thread_state *thread =
      thread_states_get(&sampler->waits.threads, hit->record.pid, hit->record.tid);
  if (thread) probe_hit_take(&sampler->probes, thread, hit, &sampler->sink);
}

static void put(const struct ring_pass *ring_pass, const union any_record *as) {
  struct tare_sampler *sampler = ring_pass->sampler;
  switch (as->record.type) {
    case TARE_RECORD_SAMPLE:
    case TARE_RECORD_FAULT:
      sink_put_sample(&sampler->sink, &as->sample);
      break;
    case TARE_RECORD_BEGIN:
    case TARE_RECORD_END:
      take_hit(sampler, &as->sample);
      break;
    case TARE_RECORD_WAIT_STACK:
      waits_take_stack(&sampler->waits, &as->sample);
      break;
    case TARE_RECORD_WAKER_STACK:
      take_waker(sampler, &as->sample);
      break;
    case TARE_RECORD_SWITCH_OUT:
    case TARE_RECORD_SWITCH_IN:
      sink_put(&sampler->sink, &as->record);
      if (ring_pass->follows_waits) waits_take_switch(&sampler->waits, &as->record);
      break;
    default:
      sink_put(&sampler->sink, &as->record);
  }
}

static void give(struct ring_pass *ring_pass, const struct perf_event_header *raw,
                 const struct record_layout *layout, uint64_t time, const struct author *ours) {
  struct tare_sampler *sampler = ring_pass->sampler;
  struct tare_record *record = &sampler->decoded.as.record;
  if (!decode_record(raw, layout, &sampler->decoded)) {
    sampler->sink.totals.lost += raw->type == PERF_RECORD_SAMPLE;
    return;
  }
  if (!ours) record->pid = record->tid = 0;
  if (ours && raw->type == PERF_RECORD_SAMPLE) record->pid = ours->pid, record->tid = ours->tid;
  record->cpu = ring_pass->ring->cpu;
  record->time = record->flags & TARE_ROUGH_TIME ? sampler->timeline.ns : time;
  if (raw->type == PERF_RECORD_LOST) sampler->told_losses += sampler->decoded.as.gap.count;
  take_note_of(ring_pass, &sampler->decoded);
  put(ring_pass, &sampler->decoded.as);
}

static bool take_record(const struct perf_event_header *raw, void *context) {
  struct ring_pass *ring_pass = context;
  struct tare_sampler *sampler = ring_pass->sampler;
  const struct record_layout *layout = streams_layout_of(&sampler->streams, decode_event_id(raw));
  struct author author = author_of(raw, layout);
  uint64_t time = author.time ? timeline_from_kernel(&sampler->timeline, author.time) : 0;
  if (time > ring_pass->until && time < sampler->timeline.ns + LATEST_NS) {
    ring_pass->ring->next_time = time;
    return false;
  }
  /* A wait whose stack was lost is given without one. */
  if (ring_pass->is_for_waits && raw->type != PERF_RECORD_SAMPLE) return true;
  enum cost_part part = part_of(&sampler->streams, raw, layout);
  sampler->activity.records[part]++;
  if (raw->type == PERF_RECORD_EXIT) ring_pass->ring->last_exit = author;
  if (part == PART_SAMPLES && sampler->sampling.batch)
    author = with_lost_ids(author, ring_pass->ring->last_exit);
  if (raw->type == PERF_RECORD_FORK) follow_fork(&sampler->family, raw);
  bool is_hit = is_probe(part);
  bool is_ours = part == PART_WAKERS || !(sampler->streams.on_cpus || is_hit) ||
                 is_the_programs(sampler, raw, author);
  /* Other programs' hits are charged too, which bounds what those can lose. */
  if (is_hit) sampler->activity.probe_ns += sampler->probes.pair_ns / 2;
  if (is_ours ? charge(sampler, raw, layout, part) : is_about_the_cpu(raw))
    give(ring_pass, raw, layout, time, is_ours ? &author : NULL);
  if (part == PART_SWITCHES && ring_pass->follows_waits)
    cpu_history_take_switch(&sampler->waits.cpu_history, ring_pass->ring->cpu,
                            (struct cpu_run){author.pid, author.tid, time, 0},
                            raw->misc & PERF_RECORD_MISC_SWITCH_OUT);
  if (time) ring_pass->ring->last_time = time;
  return true;
}

/* ---- The rings ---- */

static struct cpu_ring *ring_at(const struct streams *streams, size_t index) {
  size_t main_count = streams->rings.count;
  return index < main_count ? &streams->rings.items[index]
                            : &streams->wait_rings.items[index - main_count];
}

static void take_until(struct ring_pass *ring_pass, size_t index, uint64_t until) {
  const struct streams *streams = &ring_pass->sampler->streams;
  struct cpu_ring *ring = ring_pass->ring = ring_at(streams, index);
  ring_pass->until = until, ring_pass->is_for_waits = index >= streams->rings.count;
  ring->next_time = UINT64_MAX;
  if (!ring_drain(&ring->ring, &ring_pass->sampler->scratch, take_record, ring_pass))
    sink_note(&ring_pass->sampler->sink,
              "The kernel's buffer held a damaged record, and some after it are missing.");
}

/* Whatever led to a record that is no later than `end` has been written by now. */
static void take_in_order(struct ring_pass *ring_pass, const struct streams *streams,
                          uint64_t end) {
  size_t count = streams->rings.count + streams->wait_rings.count;
  for (size_t i = 0; i < count; i++) take_until(ring_pass, i, 0);
  while (count) {
    size_t first = 0;
    uint64_t earliest = UINT64_MAX, second = end;
    for (size_t i = 0; i < count; i++) {
      uint64_t time = ring_at(streams, i)->next_time, later = time < earliest ? earliest : time;
      if (time < earliest) first = i, earliest = time;
      if (later < second) second = later;
    }
    if (earliest > end) return;
    take_until(ring_pass, first, second);
  }
}

/* Lost records cost the program as much as those that arrived, and were probably of the same
 * types. */
static void charge_lost(struct tare_sampler *sampler, uint64_t lost) {
  struct activity *activity = &sampler->activity;
  double seen = 0;
  for (enum cost_part role = 0; role < ROLE_COUNT; role++) seen += activity->records[role];
  if (seen == 0) {
    activity->interrupts += (double)lost;
    return;
  }
  double growth = 1 + (double)lost / seen;
  activity->interrupts *= growth, activity->switches *= growth, activity->tasks *= growth;
  activity->faults *= growth, activity->fault_samples *= growth, activity->probe_ns *= growth;
}

void sampler_empty_rings(struct tare_sampler *sampler) {
  struct streams *streams = &sampler->streams;
  struct rings *rings = &streams->rings;
  /* Left in the CPU's own buffer, a batch would outlast the mappings that its samples belong to. */
  if (sampler->sampling.batch) opening_read(&streams->items->current);
  bool has_own_clock = sampler->mechanism.uses_scheduler_clock && rings->count;
  timeline_update(&sampler->timeline, has_own_clock ? rings->items->ring.page : NULL);
  struct ring_pass ring_pass = {.sampler = sampler,
                                .follows_waits = sampler->sampling.flags & TARE_SAMPLE_WAITS &&
                                                 sampler->control.has_seen_marks};
  take_in_order(&ring_pass, streams, sampler->timeline.ns);
  if (!ring_pass.lost) return;
  charge_lost(sampler, ring_pass.lost);
  /* Forks and execs may be among them. */
  if (streams->on_cpus) family_threads(&sampler->family, NULL);
  sampler->awaits_exec &= !stream_read(streams_find(streams, PART_TOTAL)).enabled_ns;
}

/* Recent kernels also count as lost the samples that they skip when those come too fast. That
 * leaves no gap among the other records, and they cost the program nothing. */
static void note_skipped(struct tare_sampler *sampler, uint64_t skipped) {
  sampler->skipped_samples += skipped;
  if (sampler->state != SAMPLER_RUNNING && skipped > sampler->sink.totals.samples / 100)
    sink_note(&sampler->sink,
              "The kernel skipped %" PRIu64
              " samples although the ring had room. Use a longer period, or a budget.",
              sampler->skipped_samples);
}

void sampler_put_last_losses(struct tare_sampler *sampler) {
  const struct streams *streams = &sampler->streams;
  if (!streams->rings.count) return;
  uint64_t lost = 0;
  for (size_t i = 0; i < streams->count; i++) {
    struct opening_counts counts = stream_read(&streams->items[i]);
    if (!is_about_waits(streams->items[i].role))
      lost += counts.lost;
    else if (counts.lost)
      sink_note(&sampler->sink,
                "Some waits lack a stack or a waker, as those came too fast to be read.");
    if (counts.was_evicted && streams->items[i].role == PART_SAMPLES)
      sink_note(&sampler->sink, "Sampling stopped early, as other programs held all the counters.");
  }
  if (!streams->items->current.counts_losses)
    sink_note(&sampler->sink,
              "Before Linux 6.0, records that are lost at the very end go uncounted.");
  if (lost <= sampler->told_losses) return;
  uint64_t end = sampler->state == SAMPLER_RUNNING ? sampler->timeline.ns : sampler->stop_ns;
  struct tare_gap gap = {RECORD_OF(gap, TARE_RECORD_LOST), end, lost - sampler->told_losses};
  gap.record.time = end;
  sampler->told_losses = lost;
  bool was_full = false;
  for (size_t i = 0; i < streams->rings.count; i++) {
    const struct cpu_ring *ring = &streams->rings.items[i];
    if (!ring_may_hide_a_loss(&ring->ring)) continue;
    was_full = true;
    if (ring->last_time < gap.since) gap.since = ring->last_time;
  }
  if (!was_full) {
    note_skipped(sampler, gap.count);
    return;
  }
  if (gap.since < sampler->start_ns) gap.since = sampler->start_ns;
  sampler->sink.totals.lost += gap.count;
  charge_lost(sampler, gap.count);
  sink_put(&sampler->sink, &gap.record);
}
