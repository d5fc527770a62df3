#include "sampling/probe_hits.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "support/utf8.h"

/* A trace entry has a heading, the probe's address and then the argument. A real-time kernel's
 * heading is longer. Returns 0 if there is no room for an argument of this size. */
static size_t argument_offset(const struct tare_sample *hit, size_t size) {
  for (size_t at = 8; at <= 16 && at + sizeof hit->ip + size <= hit->byte_count; at += 8)
    if (memcmp((const char *)hit->bytes + at, &hit->ip, sizeof hit->ip) == 0)
      return at + sizeof hit->ip;
  return 0;
}

static bool read_number(const struct tare_sample *hit, char kind[TARE_MAX_KIND + 1]) {
  int64_t number;
  size_t at = argument_offset(hit, sizeof number);
  if (!at) return false;
  memcpy(&number, (const char *)hit->bytes + at, sizeof number);
  snprintf(kind, TARE_MAX_KIND + 1, "%" PRId64, number);
  return true;
}

/* The argument has the text's length and place. The length is 0 if the kernel could not read it. */
static bool read_text(const struct tare_sample *hit, char kind[TARE_MAX_KIND + 1]) {
  uint32_t place;
  size_t at = argument_offset(hit, sizeof place);
  if (!at) return false;
  memcpy(&place, (const char *)hit->bytes + at, sizeof place);
  size_t start = place & UINT16_MAX, length = place >> 16;
  if (start + length > hit->byte_count) return false;
  const char *text = (const char *)hit->bytes + start;
  length = strnlen(text, length);
  if (length > TARE_MAX_KIND) length = utf8_cut_length(text, TARE_MAX_KIND);
  memcpy(kind, text, length);
  kind[length] = '\0';
  return length;
}

static void put_kind(int source, const struct tare_sample *hit, struct sink *sink) {
  char name[TARE_MAX_KIND + 1];
  if (!(source == TARE_PROBE_NUMBER ? read_number(hit, name) : read_text(hit, name))) return;
  struct tare_kind_mark kind = {RECORD_OF(kind, TARE_RECORD_KIND), name};
  kind.record.pid = hit->record.pid, kind.record.tid = hit->record.tid;
  kind.record.time = hit->record.time;
  sink_put(sink, &kind.record);
}

void probe_hit_take(const struct tare_probes *probes, struct thread_state *thread,
                    const struct tare_sample *hit, struct sink *sink) {
  struct pairing *pairing = &thread->pairing;
  uint64_t frame = hit->register_count ? hit->registers[0] : 0;
  if (hit->record.type == TARE_RECORD_BEGIN) {
    pairing_put(pairing, sink, TARE_RECORD_BEGIN, sink->totals.requests + 1, hit->record.time);
    thread->begin_frame = frame;
    if (probes->kind != TARE_PROBE_NO_KIND) put_kind(probes->kind, hit, sink);
    return;
  }
  /* Outside a call, or deeper than its begin, it is a jump within the function, or the return of
   * one that it may end by jumping to. Above the begin, it is an outer call's end. */
  if (probes->same_frame && (pairing->state != REQUEST_OPEN || frame < thread->begin_frame)) return;
  if (probes->same_frame && frame != thread->begin_frame) pairing->state = REQUEST_NONE;
  pairing_put(pairing, sink, TARE_RECORD_END, 0, hit->record.time);
}

struct probe_break {
  uint64_t time;
  struct sink *sink;
};

static void break_thread(struct thread_state *thread, void *context) {
  const struct probe_break *at = context;
  struct pairing *pairing = &thread->pairing;
  const struct tare_record *last = &pairing->mark.record;
  if (pairing->state == REQUEST_OPEN) {
    struct tare_gap gap = {RECORD_OF(gap, TARE_RECORD_DROPPED), last->time, 0};
    gap.record.pid = last->pid, gap.record.tid = last->tid;
    gap.record.time = at->time > last->time ? at->time : last->time;
    sink_put(at->sink, &gap.record);
  }
  pairing->state = REQUEST_UNKNOWN;
}

void probe_hits_break(const struct thread_states *threads, uint64_t time, struct sink *sink) {
  thread_states_each(threads, break_thread, &(struct probe_break){time, sink});
}
