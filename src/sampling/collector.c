#include "sampling/collector.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "sampling/marks.h"
#include "support/grow.h"

#define FIRST_SEARCH_NS UINT64_C(20000000)
#define LONGEST_BACKOFF_NS UINT64_C(1000000000)

enum request_state { REQUEST_UNKNOWN, REQUEST_NONE, REQUEST_OPEN };

/* Kept here, where the program cannot change it. */
struct watched_slot {
  struct mark_slot *slot;
  pid_t pid, tid;
  bool is_ignored, has_ended, ticks_are_cycles;
  enum request_state state;
  uint64_t tail, id, last_time;
  uint64_t drops_counted, drops_placed;
};

struct watched_area {
  struct mark_area area;
  struct watched_slot *slots;
  size_t slot_count, slot_capacity;
  uint64_t unplaced;
  pid_t maker; /* 0 if it is the recorder */
};

static void identify_thread(struct collector *collector, struct watched_slot *watched) {
  const struct family *family = collector->family;
  uint64_t theirs = watched->slot->pid_namespace, ours = collector->pid_namespace;
  watched->pid = watched->slot->pid, watched->tid = watched->slot->tid;
  if (theirs && ours && theirs != ours &&
      !family_translate(family, theirs, &watched->pid, &watched->tid)) {
    watched->is_ignored = true;
    sink_note(collector->sink,
              "The marks of a thread in another pid namespace are left out, as it "
              "ended before it could be identified.");
  }
  if (family->only_thread) watched->is_ignored = watched->tid != family->only_thread;
  struct member *member = family_find(family, watched->pid);
  if (member) member->has_marks = true;
}

/* A slot from before this recording holds old marks, and may be in the middle of a request. */
static void watch_slot(struct collector *collector, struct watched_area *area, uint32_t index,
                       bool is_old) {
  struct watched_slot *watched = &area->slots[index];
  *watched = (struct watched_slot){.slot = mark_slot_map(&area->area, index),
                                   .last_time = collector->timeline->first_ns};
  struct mark_slot *slot = watched->slot;
  if (!slot) return;
  identify_thread(collector, watched);
  watched->ticks_are_cycles = slot->ticks_are_cycles;
  watched->state = area->maker ? REQUEST_UNKNOWN : REQUEST_NONE;
  if (!is_old) return;
  watched->has_ended =
      watched->pid > 0 && kill(watched->pid, 0) < 0 && errno == ESRCH && !watched->is_ignored;
  watched->tail = __atomic_load_n(&slot->head, __ATOMIC_ACQUIRE);
  watched->drops_counted = watched->drops_placed =
      __atomic_load_n(&slot->dropped, __ATOMIC_RELAXED);
  __atomic_store_n(&slot->tail, watched->tail, __ATOMIC_RELEASE);
}

static void put_gap(struct collector *collector, struct watched_slot *watched, uint64_t dropped,
                    uint64_t time) {
  struct tare_gap gap = {RECORD_OF(gap, TARE_RECORD_DROPPED), watched->last_time,
                         dropped - watched->drops_placed};
  gap.record.pid = watched->pid, gap.record.tid = watched->tid, gap.record.time = time;
  watched->drops_placed = dropped;
  watched->state = REQUEST_UNKNOWN;
  if (gap.count) sink_put(collector->sink, &gap.record);
}

static void put_mark(struct sink *sink, struct watched_slot *watched, unsigned kind, uint64_t id,
                     uint64_t time) {
  bool opens = kind == MARK_BEGIN || kind == MARK_RESUME;
  enum request_state before = watched->state;
  watched->state = opens ? REQUEST_OPEN : REQUEST_NONE;
  sink->totals.marks++;
  if (!opens && before == REQUEST_UNKNOWN) return;
  if (opens) watched->id = id;
  struct tare_mark mark = {RECORD_OF(mark, TARE_RECORD_BEGIN + kind), watched->id};
  mark.record.pid = watched->pid, mark.record.tid = watched->tid, mark.record.time = time;
  if (before == (opens ? REQUEST_OPEN : REQUEST_NONE)) {
    mark.record.flags = TARE_UNBALANCED;
    sink->totals.unbalanced_marks++;
  }
  sink->totals.requests += kind == MARK_BEGIN;
  sink_put(sink, &mark.record);
}

static void read_slot(struct collector *collector, struct watched_slot *watched, uint32_t capacity,
                      bool is_last) {
  struct mark_slot *slot = watched->slot;
  uint64_t head = __atomic_load_n(&slot->head, __ATOMIC_ACQUIRE);
  if (head - watched->tail > capacity || watched->is_ignored) watched->tail = head;
  double fill = (double)(head - watched->tail) / capacity;
  if (fill > collector->fullest) collector->fullest = fill;
  for (; watched->tail != head; watched->tail++) {
    struct mark_entry entry = slot->entries[watched->tail & (capacity - 1)];
    unsigned kind = entry.stamp & ((1U << MARK_KIND_BITS) - 1);
    uint64_t time = timeline_from_ticks(collector->timeline, entry.stamp >> MARK_KIND_BITS,
                                        watched->ticks_are_cycles, MARK_KIND_BITS);
    if (time < watched->last_time) time = watched->last_time;
    if (kind < MARK_GAP)
      put_mark(collector->sink, watched, kind, entry.id, time);
    else
      put_gap(collector, watched, entry.id, time);
    watched->last_time = time;
  }
  __atomic_store_n(&slot->tail, head, __ATOMIC_RELEASE);
  if (watched->is_ignored) return;
  uint64_t dropped = __atomic_load_n(&slot->dropped, __ATOMIC_RELAXED);
  collector->sink->totals.dropped_marks += dropped - watched->drops_counted;
  watched->drops_counted = dropped;
  if (is_last)
    put_gap(collector, watched, dropped,
            collector->timeline->ns > watched->last_time ? collector->timeline->ns
                                                         : watched->last_time);
}

static void watch_new_slots(struct collector *collector, struct watched_area *area, bool are_old) {
  const struct mark_header *header = area->area.header;
  size_t used = __atomic_load_n(&header->slots_used, __ATOMIC_RELAXED);
  if (used > area->area.slot_count) used = area->area.slot_count;
  if (!GROW(area->slots, area->slot_capacity, used)) return;
  while (area->slot_count < used) area->slots[area->slot_count++].slot = NULL;
  for (uint32_t i = 0; i < area->slot_count; i++)
    if (!area->slots[i].slot && __atomic_load_n(&header->states[i], __ATOMIC_ACQUIRE) >= SLOT_LIVE)
      watch_slot(collector, area, i, are_old);
}

static void drain_area(struct collector *collector, struct watched_area *area, bool is_new) {
  struct mark_header *header = area->area.header;
  watch_new_slots(collector, area, is_new);
  bool is_stopped = !is_new && !__atomic_load_n(&header->recording, __ATOMIC_RELAXED);
  for (uint32_t i = 0; i < area->slot_count; i++) {
    struct watched_slot *watched = &area->slots[i];
    uint8_t state = __atomic_load_n(&header->states[i], __ATOMIC_ACQUIRE);
    if (!watched->slot) continue;
    bool has_ended = state == SLOT_FINISHED || watched->has_ended;
    if (!is_new) read_slot(collector, watched, area->area.capacity, has_ended || is_stopped);
    if (!has_ended) continue;
    mark_slot_unmap(watched->slot, area->area.capacity);
    watched->slot = NULL;
    __atomic_store_n(&header->states[i], SLOT_FREE, __ATOMIC_RELEASE);
  }
  uint64_t unplaced = __atomic_load_n(&header->unplaced, __ATOMIC_RELAXED);
  if (!is_new) collector->sink->totals.dropped_marks += unplaced - area->unplaced;
  area->unplaced = unplaced;
}

static void release_area(struct watched_area *area) {
  for (size_t i = 0; i < area->slot_count; i++)
    if (area->slots[i].slot) mark_slot_unmap(area->slots[i].slot, area->area.capacity);
  free(area->slots);
  mark_area_close(&area->area);
}

/* Takes over the view. Returns whether it was new, and could be had. */
static bool adopt(struct collector *collector, struct mark_area *view, pid_t maker) {
  bool is_new = true;
  for (size_t i = 0; i < collector->count; i++)
    is_new &= collector->areas[i].area.inode != view->inode;
  bool is_free = is_new && mark_area_lock(view);
  if (is_new && !is_free)
    sink_note(collector->sink, "The request marks of process %d go to another recorder.", maker);
  if (!is_free || !GROW(collector->areas, collector->capacity, collector->count + 1)) {
    mark_area_close(view);
    return false;
  }
  struct watched_area *area = &collector->areas[collector->count++];
  *area = (struct watched_area){.area = *view, .maker = maker};
  drain_area(collector, area, true);
  if (collector->count == 1) mark_area_warm(view);
  __atomic_store_n(&view->header->recording, 1, __ATOMIC_RELEASE);
  return true;
}

struct member_search {
  struct collector *collector;
  struct member *member;
  bool is_late;
};

static int adopt_descriptor(int fd, void *context) {
  const struct member_search *search = context;
  struct mark_area view;
  pid_t pid = search->member->pid;
  if (mark_area_open(&view, pid, fd) < 0) return 0;
  search->member->has_marks = true;
  if (adopt(search->collector, &view, pid) && search->is_late)
    sink_note(
        search->collector->sink,
        "A process began to mark requests without finding the recorder, so its first requests "
        "are missing.");
  return 0;
}

static void search_member(struct collector *collector, struct member *member, bool is_late) {
  struct member_search search = {collector, member, is_late};
  if (mark_area_search(member->pid, false, adopt_descriptor, &search) == -EACCES && !is_late)
    sink_note(collector->sink,
              "The request marks of process %d cannot be seen, as this user may not read "
              "/proc/%d/fd. Record as its owner.",
              member->pid, member->pid);
}

void collector_start(struct collector *collector, bool offer_area, uint64_t capacity) {
  struct family *family = collector->family;
  struct mark_area view;
  collector->pid_namespace = mark_pid_namespace();
  if (offer_area) {
    int error = mark_area_create(&view, true, capacity ? capacity : DEFAULT_MARK_CAPACITY);
    if (error)
      sink_note(collector->sink, "There is no memory to share for request marks: %s.",
                strerror(-error));
    else
      adopt(collector, &view, 0);
    return;
  }
  if (family_find(family, getpid())) marks_prepare();
  for (size_t i = 0; i < family->count; i++) search_member(collector, &family->members[i], false);
}

static bool is_deserted(const struct collector *collector, const struct watched_area *area) {
  for (size_t i = 0; i < area->slot_count; i++)
    if (area->slots[i].slot) return false;
  return area->maker && !family_find(collector->family, area->maker);
}

/* The area of a process that has ended may live on in children that have not marked yet. */
static void release_deserted(struct collector *collector) {
  enum { AREAS_KEPT = 64 };
  for (size_t i = collector->count; i-- > 0 && collector->count > AREAS_KEPT;) {
    if (!is_deserted(collector, &collector->areas[i])) continue;
    __atomic_store_n(&collector->areas[i].area.header->recording, 0, __ATOMIC_RELAXED);
    release_area(&collector->areas[i]);
    collector->areas[i] = collector->areas[--collector->count];
  }
}

void collector_search(struct collector *collector) {
  uint64_t now = collector->timeline->ns;
  for (size_t i = 0; i < collector->family->count; i++) {
    struct member *member = &collector->family->members[i];
    if (member->has_marks || now < member->next_search) continue;
    if (member->backoff) search_member(collector, member, true);
    member->backoff = member->backoff ? 2 * member->backoff : FIRST_SEARCH_NS;
    if (member->backoff > LONGEST_BACKOFF_NS) member->backoff = LONGEST_BACKOFF_NS;
    member->next_search = now + member->backoff;
  }
  release_deserted(collector);
}

void collector_drain(struct collector *collector) {
  collector->fullest = 0;
  for (size_t i = 0; i < collector->count; i++) drain_area(collector, &collector->areas[i], false);
}

void collector_thread_ended(struct collector *collector, pid_t tid) {
  for (size_t a = 0; a < collector->count; a++) {
    struct watched_area *area = &collector->areas[a];
    watch_new_slots(collector, area, false);
    for (size_t i = 0; i < area->slot_count; i++)
      if (area->slots[i].slot && area->slots[i].tid == tid) area->slots[i].has_ended = true;
  }
}

void collector_stop(struct collector *collector) {
  for (size_t i = 0; i < collector->count; i++)
    __atomic_store_n(&collector->areas[i].area.header->recording, 0, __ATOMIC_RELAXED);
}

void collector_free(struct collector *collector) {
  for (size_t i = 0; i < collector->count; i++) release_area(&collector->areas[i]);
  free(collector->areas);
}
