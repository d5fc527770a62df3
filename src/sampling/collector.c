#include "sampling/collector.h"

#include <errno.h>
#include <unistd.h>

#include "kernel/seccomp.h"
#include "kernel/ticks.h"
#include "sampling/mark_counting.h"
#include "sampling/marks.h"
#include "sampling/marks/own_usage.h"
#include "support/arithmetic.h"
#include "support/grow.h"

#define FIRST_SEARCH_NS UINT64_C(20000000)
#define LONGEST_BACKOFF_NS UINT64_C(1000000000)

/* Under a seccomp filter a reading also counts the filters, in /proc. */
enum { FILTERED_READING_COST = 8 };

/* For each eight bytes of a kind: twice what a current x86 core takes for a short one. */
enum { KIND_ENTRY_NS = 8 };

/* Only a process that the recorder started is sure to have the recorder's own filters. */
static void begin_recording(const struct collector *collector, struct watched_area *area) {
  struct mark_header *header = area->area.header;
  struct mark_terms *terms = &header->terms;
  pid_t maker = area->origin.maker, recorder = getpid();
  uint32_t filters = !maker || maker == recorder ? collector->harmless_filters : 0;
  area->reading_cost = filters ? FILTERED_READING_COST : 1;
  uint64_t spacing_ns =
      collector->defers_usage ? 0 : collector->usage_spacing_ns * area->reading_cost;
  double ns_per_tick = (double)ticks_rate().scaled_ns / (1U << TICKS_SHIFT);
  uint32_t recording = terms->last_recording + 1;
  if (recording <= RECORDING_EXTENDED || recording == UINT32_MAX)
    recording = RECORDING_EXTENDED + 1;
  __atomic_store_n(&terms->usage_spacing_ns, spacing_ns, __ATOMIC_RELAXED);
  __atomic_store_n(&terms->usage_spacing_ticks,
                   ns_per_tick > 0 ? (uint64_t)((double)spacing_ns / ns_per_tick) : spacing_ns,
                   __ATOMIC_RELAXED);
  __atomic_store_n(&terms->harmless_filters, filters, __ATOMIC_RELAXED);
  terms->pid_namespace = collector->intake.pid_namespace;
  terms->recorder = recorder;
  terms->ticks_are_cycles = ticks_use_cycles();
  terms->last_recording = recording;
  counting_ask(&collector->events, area, recording, collector->sink);
  __atomic_store_n(&header->is_filtered, 0, __ATOMIC_RELAXED);
  __atomic_store_n(&header->recording, collector->is_stopped ? NOT_RECORDING : recording,
                   __ATOMIC_RELEASE);
}

/* Takes ownership of `view`. Returns whether the area is new, and no other recorder has it. */
static bool adopt(struct collector *collector, struct mark_area *view, struct area_origin origin) {
  bool is_new = true, was_sent = origin.greeting.pid;
  for (size_t i = 0; i < collector->count; i++)
    is_new &= collector->areas[i].area.inode != view->inode;
  bool is_free = is_new && mark_area_lock(view->fd);
  bool is_on_its_way =
      view->header->terms.recorder == getpid() && !view->header->terms.last_recording;
  if (is_new && !is_free && !is_on_its_way)
    sink_note(collector->sink, "The request marks of process %d go to another recorder.",
              origin.maker);
  if (!is_free || !GROW(collector->areas, collector->capacity, collector->count + 1)) {
    mark_area_close(view);
    return false;
  }
  struct watched_area *area = &collector->areas[collector->count++];
  *area = (struct watched_area){.area = *view, .origin = origin};
  if (!was_sent) watched_area_skip(area, &collector->intake);
  if (!was_sent && collector->count == 1) mark_area_warm(view);
  begin_recording(collector, area);
  return true;
}

struct member_search {
  struct collector *collector;
  struct family_member *member;
  bool is_late;
};

static int adopt_descriptor(int fd, void *context) {
  const struct member_search *search = context;
  struct mark_area view;
  pid_t pid = search->member->pid;
  if (mark_area_open(&view, pid, fd) < 0) return 0;
  search->member->has_marks = true;
  if (adopt(search->collector, &view, (struct area_origin){.maker = pid}) && search->is_late)
    sink_note(
        search->collector->sink,
        "A process began to mark requests without finding the recorder, so its first requests "
        "are missing.");
  return 0;
}

static void search_member(struct collector *collector, struct family_member *member, bool is_late) {
  struct member_search search = {collector, member, is_late};
  if (mark_area_search(member->pid, false, adopt_descriptor, &search) == -EACCES && !is_late)
    sink_note(collector->sink,
              "The request marks of process %d cannot be seen, as this user may not read "
              "/proc/%d/fd. Record as its owner.",
              member->pid, member->pid);
}

static void offer(struct collector *collector, uint64_t capacity) {
  struct mark_area view;
  int error = mark_area_create(&view, true, capacity ? capacity : DEFAULT_MARK_CAPACITY);
  if (error)
    sink_note(collector->sink, "There is no memory to share for request marks: %s.",
              strerror(-error));
  else
    adopt(collector, &view, (struct area_origin){0});
  error = mark_listener_open(&collector->listener, collector->epoll);
  if (error)
    sink_note(collector->sink,
              "Processes of other users or pid namespaces lose their first request marks, as the "
              "recorder cannot listen on its socket: %s.",
              strerror(-error));
}

void collector_start(struct collector *collector, bool offer_area, uint64_t capacity) {
  struct family *family = collector->family;
  ticks_init();
  collector->intake = (struct mark_intake){.family = family,
                                           .timeline = collector->timeline,
                                           .sink = collector->sink,
                                           .pid_namespace = mark_pid_namespace(),
                                           .event_count = collector->events.count};
  if (collector->usage_spacing_ns) collector->harmless_filters = own_usage_harmless_filters();
  if (offer_area) {
    offer(collector, capacity);
    return;
  }
  if (!family->only_thread) mark_listener_open(&collector->listener, collector->epoll);
  if (family_find(family, getpid())) marks_prepare();
  for (size_t i = 0; i < family->count; i++) search_member(collector, &family->members[i], false);
}

static void note_filter(struct collector *collector) {
  if (collector->has_noted_filter) return;
  collector->has_noted_filter = true;
  sink_note(collector->sink,
            "Threads under a seccomp filter did not read their CPU time at slow requests, as the "
            "filter might kill the program for that.");
}

/* A thread checks for a seccomp filter before it reads its usage, but a filter may kill it for that
 * very check. So the recorder checks first. */
static bool has_unknown_filter(const struct collector *collector) {
  const struct family *family = collector->family;
  long own = seccomp_count_filters(0);
  for (size_t i = 0; i < family->count; i++)
    if (family->members[i].has_marks && seccomp_count_filters(family->members[i].pid) > own)
      return true;
  return false;
}

void collector_want_usage(struct collector *collector, bool is_wanted) {
  if (!collector->usage_spacing_ns || collector->defers_usage == !is_wanted) return;
  collector->defers_usage = !is_wanted;
  if (is_wanted && has_unknown_filter(collector)) {
    collector->usage_spacing_ns = 0;
    note_filter(collector);
    return;
  }
  for (size_t i = 0; i < collector->count; i++) begin_recording(collector, &collector->areas[i]);
}

static void drain_area(struct collector *collector, struct watched_area *area) {
  struct mark_intake *intake = &collector->intake;
  const struct mark_header *header = area->area.header;
  intake->first_marks = intake->usages = intake->kind_entries = intake->counted_requests = 0;
  intake->count_stamp = count_stamp(area->counting);
  size_t new_rings = watched_area_drain(area, intake, collector->exits);
  collector->new_rings += new_rings;
  collector->first_marks += intake->first_marks;
  collector->usages += intake->usages * area->reading_cost;
  collector->extras_ns +=
      intake->kind_entries * KIND_ENTRY_NS +
      (uint64_t)((double)intake->counted_requests * collector->events.reads_ns) +
      counting_collect(&collector->events, area, collector->sink);
  uint32_t joined = __atomic_load_n(&header->processes, __ATOMIC_RELAXED) - area->processes;
  if (joined > new_rings) joined = (uint32_t)new_rings;
  area->processes += joined;
  collector->new_processes += joined;
  if (__atomic_load_n(&header->is_filtered, __ATOMIC_RELAXED)) note_filter(collector);
}

/* The area of a process that has ended may live on in children that have not marked yet. */
static void release_deserted(struct collector *collector, size_t first) {
  enum { AREAS_KEPT = 64 };
  for (size_t i = collector->count; i-- > AREAS_KEPT && i >= first;) {
    struct watched_area *area = &collector->areas[i];
    if (area->live_count || !process_has_ended(area->origin.maker)) continue;
    drain_area(collector, area); /* it may have claimed its first slot just before its end */
    if (area->live_count) continue;
    __atomic_store_n(&area->area.header->recording, NOT_RECORDING, __ATOMIC_RELAXED);
    watched_area_close(area);
    *area = collector->areas[--collector->count];
  }
}

void collector_search(struct collector *collector) {
  uint64_t now = collector->timeline->ns;
  for (size_t i = 0; i < collector->family->count; i++) {
    struct family_member *member = &collector->family->members[i];
    if (member->has_marks || now < member->next_search) continue;
    if (member->backoff) search_member(collector, member, true);
    member->backoff = member->backoff ? 2 * member->backoff : FIRST_SEARCH_NS;
    if (member->backoff > LONGEST_BACKOFF_NS) member->backoff = LONGEST_BACKOFF_NS;
    member->next_search = now + member->backoff;
  }
}

/* It is read at once, so that a row of short processes does not use up the descriptors. */
static void adopt_sent(int fd, pid_t pid, const struct mark_greeting *greeting, void *context) {
  struct collector *collector = context;
  struct mark_area view;
  if (mark_area_receive(&view, fd) < 0) return;
  if (view.capacity > DEFAULT_MARK_CAPACITY || greeting->pid <= 0) {
    mark_area_close(&view);
  } else if (adopt(collector, &view, (struct area_origin){pid, *greeting})) {
    drain_area(collector, &collector->areas[collector->count - 1]);
    release_deserted(collector, collector->count - 1);
  }
}

void collector_drain(struct collector *collector) {
  collector->intake.fullest = 0;
  for (size_t i = 0; i < collector->count; i++) drain_area(collector, &collector->areas[i]);
  release_deserted(collector, 0);
  double queued = mark_listener_serve(&collector->listener, collector->family, collector->sink,
                                      adopt_sent, collector);
  collector->fullest = larger(collector->intake.fullest, queued);
}

void collector_thread_ended(struct collector *collector, pid_t tid) {
  collector->exits[(unsigned)tid % RECENT_EXITS] = tid;
}

void collector_stop(struct collector *collector) {
  collector->is_stopped = true;
  mark_listener_stop(&collector->listener);
  for (size_t i = 0; i < collector->count; i++)
    __atomic_store_n(&collector->areas[i].area.header->recording, NOT_RECORDING, __ATOMIC_RELAXED);
}

void collector_free(struct collector *collector) {
  for (size_t i = 0; i < collector->count; i++) watched_area_close(&collector->areas[i]);
  free(collector->areas);
  mark_listener_close(&collector->listener);
  known_threads_free(&collector->intake.known_threads);
}
