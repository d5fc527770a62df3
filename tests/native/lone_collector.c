#include "lone_collector.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "sampling/collector.h"
#include "sampling/marks.h"

struct lone_collector {
  struct collector collector;
  struct family family;
  struct timeline timeline;
  struct sink sink;
};

struct lone_collector *lone_collector_start(int pid, bool offer_area, uint64_t usage_spacing_ns,
                                            const char *events) {
  struct lone_collector *lone = calloc(1, sizeof *lone);
  if (!lone) abort();
  lone->collector = (struct collector){.family = &lone->family,
                                       .timeline = &lone->timeline,
                                       .sink = &lone->sink,
                                       .epoll = epoll_create1(EPOLL_CLOEXEC),
                                       .usage_spacing_ns = usage_spacing_ns};
  struct tare_sampler_options options = {.flags = TARE_SAMPLE_MARKS, .request_events = events};
  if (request_events_choose(&lone->collector.events, &options) < 0) {
    fputs(tare_last_error(), stderr);
    abort();
  }
  family_add(&lone->family, pid);
  timeline_update(&lone->timeline, NULL);
  collector_start(&lone->collector, offer_area, 0);
  return lone;
}

struct collected lone_collector_drain(struct lone_collector *lone, bool is_last,
                                      tare_record_visitor visit, void *context) {
  struct collector *collector = &lone->collector;
  if (is_last) collector_stop(collector);
  lone->sink.visit = visit, lone->sink.context = context;
  timeline_update(&lone->timeline, NULL);
  collector_drain(collector);
  sink_give_notes(&lone->sink, lone->timeline.ns);
  struct collected counts = {.requests = lone->sink.totals.requests,
                             .dropped_marks = lone->sink.totals.dropped_marks,
                             .first_marks = collector->first_marks,
                             .usages = collector->usages,
                             .new_rings = collector->new_rings,
                             .new_processes = collector->new_processes,
                             .areas = collector->count,
                             .extras_ns = collector->extras_ns};
  for (size_t i = 0; i < collector->count; i++) {
    counts.slots += collector->areas[i].slot_count;
    counts.live_slots += collector->areas[i].live_count;
  }
  return counts;
}

void lone_collector_add_member(struct lone_collector *lone, int pid) {
  family_add(&lone->family, pid);
}

void lone_collector_want_usage(struct lone_collector *lone, bool is_wanted) {
  collector_want_usage(&lone->collector, is_wanted);
}

bool lone_collector_is_woken(const struct lone_collector *lone) {
  struct epoll_event event;
  return epoll_wait(lone->collector.epoll, &event, 1, 0) > 0;
}

void lone_collector_close(struct lone_collector *lone) {
  collector_stop(&lone->collector);
  collector_free(&lone->collector);
  close(lone->collector.epoll);
  family_free(&lone->family);
  sink_free(&lone->sink);
  free(lone);
}

int ignore_record(const struct tare_record *record, void *context) {
  (void)record, (void)context;
  return 0;
}

static void scribble(void *start, size_t size, unsigned *seed) {
  for (unsigned char *byte = start; size--; byte++) *byte = (unsigned char)(rand_r(seed) >> 8);
}

void scribble_on_own_area(unsigned seed) {
  enum { SLOTS = 4, ENTRIES = 200 };
  struct mark_area area;
  if (mark_area_open(&area, getpid(), marks_prepare()) < 0) return;
  for (uint32_t i = 0; i < SLOTS; i++) {
    struct mark_slot *slot = mark_slot_map(&area, i);
    if (!slot) abort();
    scribble(slot, sizeof *slot + ENTRIES * sizeof *slot->entries, &seed);
    if (i % 2 == 0) slot->head = ENTRIES, slot->tail = 0, slot->pid_namespace = 0;
    mark_slot_unmap(slot, area.capacity);
    area.header->states[i] = SLOT_LIVE;
  }
  area.header->slots_used = seed % 2 ? SLOTS : UINT32_MAX;
  scribble(&area.header->terms, sizeof area.header->terms, &seed);
  area.header->terms.usage_spacing_ns >>= seed % 64;
  scribble(&area.header->counting, sizeof area.header->counting, &seed);
  area.header->counting.harmless_filters = 0;
  area.header->counting.failure.state = FAILURE_READY;
  area.header->recording = seed | 2;
  mark_area_close(&area);
}
