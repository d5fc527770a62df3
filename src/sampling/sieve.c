/* Takes the program's records from the rings, and drops those of other programs.
 *
 * On whole CPUs, only the record of a fork tells whose a new process is, and it may be in another
 * ring than the process's own. So those rings are read in order of time. */
#include <inttypes.h>
#include <string.h>

#include "sampling/sampler.h"

/* A record that is further ahead has a false time, and must not hold its ring up. */
#define LATEST_NS UINT64_C(1000000000)

struct sieve {
  struct tare_sampler *sampler;
  struct cpu_ring *ring;
  uint64_t until;
  uint64_t lost;
};

static enum part part_of(const struct perf_event_header *raw, const struct record_layout *layout) {
  if (raw->type == PERF_RECORD_SAMPLE)
    return layout->sample_kind == TARE_RECORD_FAULT        ? PART_FAULTS
           : layout->sample_kind == TARE_RECORD_USER_STATE ? PART_USER_STATE
                                                           : PART_SAMPLES;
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
  const struct member *known = family_find(family, fork.pid);
  /* /proc may have shown the child before its record is read. */
  if (known && (!is_ours || known->has_exited || known->is_gone)) family_remove(family, fork.pid);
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

/* Returns whether the record is for more than charging its cost. */
static bool charge(struct tare_sampler *sampler, const struct perf_event_header *raw,
                   enum part part) {
  struct usage *usage = &sampler->usage;
  if (part == PART_SWITCHES) {
    usage->switches += (raw->misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
    return sampler->sampling.flags & TARE_SAMPLE_SWITCHES;
  }
  usage->interrupts += part == PART_SAMPLES;
  usage->fault_samples += part == PART_FAULTS;
  usage->user_states += part == PART_USER_STATE;
  usage->tasks += raw->type == PERF_RECORD_FORK;
  if (raw->type != PERF_RECORD_MMAP2) return true;
  *(maps_a_file(raw) ? &usage->file_mappings : &usage->memory_mappings) += 1;
  return !(raw->misc & PERF_RECORD_MISC_MMAP_DATA);
}

static void take_note_of_task(struct tare_sampler *sampler, const struct tare_record *record) {
  if (record->type == TARE_RECORD_EXIT) collector_thread_ended(&sampler->collector, record->tid);
  if (record->type == TARE_RECORD_EXIT && record->pid != record->tid) return;
  struct member *member = family_find(&sampler->family, record->pid);
  if (!member) return;
  if (record->type == TARE_RECORD_EXIT) member->has_exited = true;
  if (record->type != TARE_RECORD_EXIT) member->maps_hash = 0;
  if (record->type == TARE_RECORD_EXEC)
    member->has_marks = false, member->next_search = member->backoff = 0;
}

static void take_note_of(struct sieve *sieve, struct decoded *decoded) {
  struct tare_sampler *sampler = sieve->sampler;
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
      sieve->lost += as->gap.count;
      as->gap.since = sieve->ring->last_time ? sieve->ring->last_time : sampler->stock.time;
      break;
    case TARE_RECORD_MAPPING:
      if (decoded->inode) identify_mapping(&as->mapping, decoded->inode, decoded->build_id);
      take_note_of_task(sampler, &as->record);
      break;
    case TARE_RECORD_EXEC:
    case TARE_RECORD_EXIT:
      take_note_of_task(sampler, &as->record);
      break;
    default:
      break;
  }
}

static void give(struct sieve *sieve, const struct perf_event_header *raw,
                 const struct record_layout *layout, uint64_t time, const struct author *ours) {
  struct tare_sampler *sampler = sieve->sampler;
  struct tare_record *record = &sampler->decoded.as.record;
  if (!decode_record(raw, layout, &sampler->decoded)) {
    sampler->sink.totals.lost += raw->type == PERF_RECORD_SAMPLE;
    return;
  }
  if (!ours) record->pid = record->tid = 0;
  if (ours && raw->type == PERF_RECORD_SAMPLE) record->pid = ours->pid, record->tid = ours->tid;
  record->cpu = sieve->ring->cpu;
  record->time = record->flags & TARE_ROUGH_TIME ? sampler->timeline.ns : time;
  if (raw->type == PERF_RECORD_LOST) sampler->told_losses += sampler->decoded.as.gap.count;
  take_note_of(sieve, &sampler->decoded);
  sink_put(&sampler->sink, record);
}

static bool take_record(const struct perf_event_header *raw, void *context) {
  struct sieve *sieve = context;
  struct tare_sampler *sampler = sieve->sampler;
  const struct record_layout *layout = streams_layout_of(&sampler->streams, decode_event_id(raw));
  struct author author = author_of(raw, layout);
  uint64_t time = author.time ? timeline_from_kernel(&sampler->timeline, author.time) : 0;
  if (time > sieve->until && time < sampler->timeline.ns + LATEST_NS) {
    sieve->ring->next_time = time;
    return false;
  }
  enum part part = part_of(raw, layout);
  sampler->usage.records[part]++;
  if (raw->type == PERF_RECORD_EXIT) sieve->ring->last_exit = author;
  if (part == PART_SAMPLES && sampler->sampling.batch)
    author = with_lost_ids(author, sieve->ring->last_exit);
  if (raw->type == PERF_RECORD_FORK) follow_fork(&sampler->family, raw);
  bool is_ours = !sampler->streams.on_cpus || is_the_programs(sampler, raw, author);
  if (is_ours ? charge(sampler, raw, part) : is_about_the_cpu(raw))
    give(sieve, raw, layout, time, is_ours ? &author : NULL);
  if (time) sieve->ring->last_time = time;
  return true;
}

/* ---- The rings ---- */

static void take_until(struct sieve *sieve, struct cpu_ring *ring, uint64_t until) {
  sieve->ring = ring, sieve->until = until;
  ring->next_time = UINT64_MAX;
  if (!ring_drain(&ring->ring, &sieve->sampler->scratch, take_record, sieve))
    sink_note(&sieve->sampler->sink,
              "The kernel's buffer held a damaged record, and some after it are missing.");
}

/* Whatever led to a record that is no later than `end` has been written by now. */
static void take_in_order(struct sieve *sieve, struct rings *rings, uint64_t end) {
  for (size_t i = 0; i < rings->count; i++) take_until(sieve, &rings->items[i], 0);
  while (rings->count) {
    struct cpu_ring *first = rings->items;
    uint64_t second = end;
    for (struct cpu_ring *ring = first + 1; ring < rings->items + rings->count; ring++) {
      uint64_t later = ring->next_time < first->next_time ? first->next_time : ring->next_time;
      if (ring->next_time < first->next_time) first = ring;
      if (later < second) second = later;
    }
    if (first->next_time > end) return;
    take_until(sieve, first, second);
  }
}

/* They cost the program as much as those that came, and were probably of the same kinds. */
static void charge_lost(struct tare_sampler *sampler, uint64_t lost) {
  struct usage *usage = &sampler->usage;
  double seen = 0;
  for (enum part role = 0; role < ROLE_COUNT; role++) seen += usage->records[role];
  if (seen == 0) {
    usage->interrupts += (double)lost;
    return;
  }
  double growth = 1 + (double)lost / seen;
  usage->interrupts *= growth, usage->switches *= growth, usage->tasks *= growth;
  usage->faults *= growth, usage->fault_samples *= growth;
}

void sampler_empty_rings(struct tare_sampler *sampler) {
  struct streams *streams = &sampler->streams;
  struct rings *rings = &streams->rings;
  /* Left in the CPU's own buffer, a batch would outlast the mappings that its samples belong to. */
  if (sampler->sampling.batch) opening_read(&streams->items->current);
  bool has_own_clock = sampler->mechanism.uses_scheduler_clock && rings->count;
  timeline_update(&sampler->timeline, has_own_clock ? rings->items->ring.page : NULL);
  struct sieve sieve = {.sampler = sampler};
  if (streams->on_cpus) take_in_order(&sieve, rings, sampler->timeline.ns);
  for (size_t i = 0; i < rings->count && !streams->on_cpus; i++)
    take_until(&sieve, &rings->items[i], UINT64_MAX);
  if (!sieve.lost) return;
  charge_lost(sampler, sieve.lost);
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
    lost += counts.lost;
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
