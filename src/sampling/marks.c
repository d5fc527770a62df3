#include "sampling/marks.h"

#include <endian.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <tare/sample.h>

#include "sampling/marks/own_counters.h"
#include "sampling/marks/own_usage.h"
#include "sampling/marks/ring_pool.h"
#include "support/hints.h"
#include "support/lock.h"

enum {
  /* A thread that drops marks looks this seldom for a slot, or at whether its recorder lives. */
  DROPS_BETWEEN_CHECKS = 4096,
  USAGE_ENTRIES = 2,
  PAGE_ENTRIES = 4096 / sizeof(struct mark_entry)
};

/* While there is no area, `own.recording_word` points at one of these. */
static const uint32_t not_set_up = RECORDING_PLAIN, without_area = NOT_RECORDING;

static struct own_area own = {.recording_word = &not_set_up};
static struct lock area_lock;
static pthread_key_t exit_key;
static bool watches_forks, has_key;

/* A thread's ring is the pool's, or else its own, which it gives back when it ends. */
static struct mark_ring no_ring;
static _Thread_local struct mark_ring *thread_ring = &no_ring;
static _Thread_local struct mark_ring unpooled_ring;

static inline uint32_t current_recording(void) {
  return __atomic_load_n(__atomic_load_n(&own.recording_word, __ATOMIC_RELAXED), __ATOMIC_RELAXED);
}

/* The area's own, for a caller that goes on to use the area. 0 if there is none. */
static inline uint32_t recording_in_area(void) {
  const uint32_t *recording = __atomic_load_n(&own.recording_word, __ATOMIC_ACQUIRE);
  if (recording == &not_set_up || recording == &without_area) return NOT_RECORDING;
  return __atomic_load_n(&own.area.header->recording, __ATOMIC_ACQUIRE);
}

static void end_thread(void *ended) {
  struct mark_ring *ring = ended;
  if (ring->slot) own_area_give_back(&own, ring);
}

/* A child stays in a recording that is under way. Otherwise it can be recorded apart. */
static void start_child(void) {
  bool was_being_changed = area_lock.holder != 0;
  area_lock = (struct lock){0};
  if (thread_ring->slot) mark_slot_unmap(thread_ring->slot, own.area.capacity);
  if (thread_ring != &no_ring) *thread_ring = (struct mark_ring){0};
  thread_ring = &no_ring;
  ring_pool_forget();
  if (own.has_counted) own_counters_forget();
  if (was_being_changed)
    own.area.header = NULL;
  else if (own.area.header && !__atomic_load_n(&own.area.header->recording, __ATOMIC_RELAXED))
    mark_area_close(&own.area);
  own.recording_word = &not_set_up;
}

/* At load time, as a fork that has begun does not run handlers that come later. */
__attribute__((constructor)) static void watch_forks(void) {
  if (!watches_forks) watches_forks = pthread_atfork(NULL, NULL, start_child) == 0;
}

static void set_up(void) {
  watch_forks(); /* another constructor may mark before ours has run */
  if (!has_key) has_key = pthread_key_create(&exit_key, end_thread) == 0;
  bool has_area = watches_forks && has_key && own_area_set_up(&own);
  __atomic_store_n(&own.recording_word, has_area ? &own.area.header->recording : &without_area,
                   __ATOMIC_RELEASE);
}

int marks_prepare(void) {
  if (__atomic_load_n(&own.recording_word, __ATOMIC_ACQUIRE) == &not_set_up) {
    if (!lock_take(&area_lock)) return -1;
    if (__atomic_load_n(&own.recording_word, __ATOMIC_RELAXED) == &not_set_up) set_up();
    lock_release(&area_lock);
  }
  return own.area.header ? own.area.fd : -1;
}

/* Reuses an ended thread's slot. A slot that is half full, or has unreported drops, is left for the
 * recorder to empty. An older recorder may have freed the slot when its thread ended. */
static void take_over(struct mark_ring *ring, pid_t tid) {
  struct mark_slot *slot = ring->slot;
  (void)__atomic_load_n(&slot->head, __ATOMIC_ACQUIRE); /* after the ended thread's fast marks */
  if (__atomic_load_n(&own.area.header->states[ring->index], __ATOMIC_RELAXED) != SLOT_LIVE ||
      slot->tid != ring->tid) {
    mark_slot_unmap(slot, own.area.capacity);
    *ring = (struct mark_ring){0};
  } else if (ring->drops || ring_room(ring) <= ring->mask / 2) {
    own_area_give_back(&own, ring);
  } else {
    __atomic_store_n(&slot->tid, ring->tid = tid, __ATOMIC_RELAXED);
    ring->counters = NULL;
    ring_append_other(ring, 0, MARK_THREAD, (uint64_t)tid);
    usage_schedule_change_thread(&ring->schedule, ring_marks(ring));
  }
}

static struct mark_ring *find_ring(uint32_t recording) {
  pid_t tid;
  struct mark_ring *ring = recording >= RECORDING_EXTENDED ? ring_pool_take(&tid) : NULL;
  if (!ring) return &unpooled_ring;
  (void)__atomic_load_n(&ring->tid, __ATOMIC_ACQUIRE); /* after the ended thread's slow marks */
  if (ring->slot)
    take_over(ring, tid);
  else
    ring->drops = 0;
  return ring;
}

/* These two open files, and so are cancellation points. The thread must not be cancelled half way
 * through. */
NEVER_INLINE void prepare_uncancelled(void) {
  int cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  marks_prepare();
  pthread_setcancelstate(cancel_state, NULL);
}

NEVER_INLINE void claim_slot(struct mark_ring *ring) {
  int cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  if (own_area_claim(&own, ring) && ring == &unpooled_ring) pthread_setspecific(exit_key, ring);
  pthread_setcancelstate(cancel_state, NULL);
}

static void drop(struct mark_ring *ring) {
  if (ring->slot)
    __atomic_store_n(&ring->slot->dropped, ring->slot->dropped + 1, __ATOMIC_RELAXED);
  else
    __atomic_fetch_add(&own.area.header->unplaced, 1, __ATOMIC_RELAXED);
  ring->limit = ring->head;
  if (ring->drops++ % DROPS_BETWEEN_CHECKS == 0) own_area_end_if_abandoned(&own);
}

static void take_terms(struct mark_ring *ring, uint32_t recording) {
  const struct mark_terms *terms = &own.area.header->terms;
  uint64_t spacing_ns = __atomic_load_n(&terms->usage_spacing_ns, __ATOMIC_RELAXED);
  usage_schedule_start(&ring->schedule, recording >= RECORDING_EXTENDED ? spacing_ns : 0,
                       __atomic_load_n(&terms->usage_spacing_ticks, __ATOMIC_RELAXED),
                       ring_marks(ring));
  ring->recording = recording;
  bool is_plain = own.ticks_are_cycles && !own_counters_wanted(own.area.header, recording);
  ring->fast_recording = is_plain ? recording : NOT_RECORDING;
}

static bool read_usage(struct mark_ring *ring, struct own_usage *usage) {
  struct mark_header *header = own.area.header;
  if (own_usage_read(usage, __atomic_load_n(&header->terms.harmless_filters, __ATOMIC_RELAXED)))
    return true;
  __atomic_store_n(&header->is_filtered, 1, __ATOMIC_RELAXED);
  usage_schedule_start(&ring->schedule, 0, 0, ring_marks(ring));
  return false;
}

struct mark {
  uint64_t id;
  enum mark_kind kind;
  uint64_t ticks; /* of an end or pause that has been timed already; else 0 */
};

static bool opens_request(struct mark mark) {
  return mark.kind == MARK_BEGIN || mark.kind == MARK_RESUME;
}

/* A reading lies outside the request: before a begin's time, and after an end's. */
static void append_with_usage(struct mark_ring *ring, struct mark mark, bool may_read) {
  struct own_usage usage;
  bool opens = opens_request(mark);
  bool is_due = may_read && usage_schedule_wants_baseline(&ring->schedule, ring_marks(ring), opens);
  bool has_read = opens && is_due && read_usage(ring, &usage);
  uint64_t ticks = mark.ticks ? mark.ticks : own_area_ticks(&own);
  uint64_t length = opens ? 0 : ticks - ring->opened;
  ring->opened = ticks;
  ring_append(ring, ticks, mark.kind, mark.id);
  if (!opens && (is_due || (may_read && length > ring->schedule.slow_ticks)))
    has_read = read_usage(ring, &usage);
  if (!has_read) return;
  ring_append_other(ring, usage.cpu_ns, MARK_USAGE, usage.faults);
  ring_append_other(ring, usage.waits, MARK_SWITCHES, usage.preemptions);
  usage_schedule_update(&ring->schedule, ring_marks(ring), usage.cpu_ns, length);
}

/* Sets how many marks can take the fast path. A write fault maps one page, but a read fault maps
 * its neighbours too. So on its first round through a ring whose pages exist, the thread reads
 * ahead. */
static void set_limit(struct mark_ring *ring, uint64_t room) {
  uint64_t marks = ring_marks(ring), due = ring->schedule.baseline_due;
  uint64_t until_due = due > marks ? due - marks : 0;
  if (room > until_due) room = until_due;
  if (ring->is_warm) {
    uint64_t step = ring->head < PAGE_ENTRIES / 2 ? PAGE_ENTRIES / 2 : 4 * PAGE_ENTRIES;
    if (room > step) room = step;
    ring->is_warm = ring->head + room <= ring->mask;
    if (ring->is_warm) (void)*(volatile uint64_t *)&ring->slot->entries[ring->head + room].id;
  }
  ring->limit = ring->head + room;
}

static void mark_in(struct mark_ring *ring, struct mark mark, uint32_t recording) {
  bool is_first = !ring->slot;
  if (ring == &no_ring) thread_ring = ring = find_ring(recording);
  if (!ring->slot && ring->drops % DROPS_BETWEEN_CHECKS == 0) claim_slot(ring);
  uint64_t room = ring->slot ? ring_room(ring) : 0, needed = ring->drops ? 2 : 1;
  if (room >= needed) {
    uint64_t end = ring->head + room;
    if (recording != ring->recording) take_terms(ring, recording);
    if (ring->drops) ring_append_other(ring, own_area_ticks(&own), MARK_GAP, ring->slot->dropped);
    ring->drops = 0;
    append_with_usage(ring, mark, !is_first && room >= needed + USAGE_ENTRIES);
    set_limit(ring, end - ring->head);
  } else {
    drop(ring);
  }
  ring_release(ring);
}

/* Slow work on the counters is kept out of the request's time, and the mark's own work is kept out
 * of its counts. */
NEVER_INLINE struct own_counters *count_before(struct mark_ring *ring, struct mark *mark,
                                               uint32_t counting) {
  bool opens = opens_request(*mark);
  if (!opens) mark->ticks = own_area_ticks(&own);
  if (!counting) {
    counter_list_close_idle();
    return NULL;
  }
  struct own_counters *counters = own_counters_hold(&own, counting, ring, opens);
  if (opens || !counters) return counters;
  own_counters_end(counters, ring, mark->ticks);
  return NULL;
}

NEVER_INLINE void mark_slowly(uint64_t id, enum mark_kind kind, struct mark_ring *ring) {
  int saved_errno = errno;
  if (__atomic_load_n(&own.recording_word, __ATOMIC_RELAXED) == &not_set_up) prepare_uncancelled();
  uint32_t recording = recording_in_area();
  uint32_t counting = recording ? own_counters_wanted(own.area.header, recording) : 0;
  struct mark mark = {id, kind, 0};
  struct own_counters *starting = counting || current_recording() == THREADS_HAVE_COUNTERS
                                      ? count_before(ring, &mark, counting)
                                      : NULL;
  if (recording) mark_in(ring, mark, recording);
  if (starting) own_counters_begin(starting, thread_ring);
  errno = saved_errno;
}

NEVER_INLINE void count_opening(uint64_t id, enum mark_kind kind, struct mark_ring *ring) {
  if (LIKELY(own_counters_begin_quickly(&own.area, ring)))
    ring_append(ring, ring->opened = arch_cycles(), kind, id);
  else
    mark_slowly(id, kind, ring);
}

NEVER_INLINE void count_closing(struct mark_ring *ring, enum mark_kind kind) {
  uint64_t ticks = arch_cycles();
  if (LIKELY(ticks - ring->opened <= ring->schedule.slow_ticks &&
             own_counters_end_quickly(&own.area, ring)))
    ring_append(ring, ticks, kind, 0);
  else
    mark_slowly(0, kind, ring);
}

/* These two are separate functions, so that their callers need no stack frame when nobody records.
 * They read only the cycle clock, as a call to another clock would make every mark save six
 * registers. */
NEVER_INLINE void mark_opening(uint64_t id, enum mark_kind kind, uint32_t recording) {
  struct mark_ring *ring = thread_ring;
  if (LIKELY(ring->head != ring->limit && recording == ring->fast_recording))
    ring_append(ring, ring->opened = arch_cycles(), kind, id);
  else if (recording == THREADS_HAVE_COUNTERS)
    count_opening(id, kind, ring);
  else
    mark_slowly(id, kind, ring);
}

NEVER_INLINE void mark_closing(uint32_t recording, enum mark_kind kind) {
  struct mark_ring *ring = thread_ring;
  if (LIKELY(ring->head != ring->limit && recording == ring->fast_recording)) {
    uint64_t ticks = arch_cycles();
    if (LIKELY(ticks - ring->opened <= ring->schedule.slow_ticks)) {
      ring_append(ring, ticks, kind, 0);
      return;
    }
  } else if (recording == THREADS_HAVE_COUNTERS) {
    count_closing(ring, kind);
    return;
  }
  mark_slowly(0, kind, ring);
}

/* Without its kind, the request would be compared with the wrong ones. So it is dropped, as it
 * would be for a lost mark. */
NEVER_INLINE void drop_kind(struct mark_ring *ring) {
  int saved_errno = errno;
  drop(ring);
  ring_release(ring);
  errno = saved_errno;
}

/* A thread without a slot, or with drops, has no request that the recorder knows of. */
NEVER_INLINE void mark_kind(const char *kind) {
  struct mark_ring *ring = thread_ring;
  if (!kind || !*kind || !ring->slot || ring->drops ||
      __atomic_load_n(&own.area.header->recording, __ATOMIC_RELAXED) < RECORDING_EXTENDED)
    return;
  size_t length = strnlen(kind, TARE_MAX_KIND);
  if (!LIKELY(ring_reserve(ring, (length + KIND_ENTRY_BYTES - 1) / KIND_ENTRY_BYTES))) {
    drop_kind(ring);
    return;
  }
  uint64_t bytes = 0;
  for (; length > KIND_ENTRY_BYTES; length -= KIND_ENTRY_BYTES, kind += KIND_ENTRY_BYTES) {
    memcpy(&bytes, kind, sizeof bytes);
    ring_append_extra(ring, STAMP_KIND, le64toh(bytes));
  }
  for (bytes = 0; length;) bytes = bytes << 8 | (unsigned char)kind[--length];
  ring_append_extra(ring, STAMP_KIND_END, bytes);
}

void tare_request_begin(uint64_t id) {
  uint32_t recording = current_recording();
  if (recording) mark_opening(id, MARK_BEGIN, recording);
}

void tare_request_end(void) {
  uint32_t recording = current_recording();
  if (recording) mark_closing(recording, MARK_END);
}

void tare_request_pause(void) {
  uint32_t recording = current_recording();
  if (recording) mark_closing(recording, MARK_PAUSE);
}

void tare_request_resume(uint64_t id) {
  uint32_t recording = current_recording();
  if (recording) mark_opening(id, MARK_RESUME, recording);
}

void tare_request_kind(const char *kind) {
  if (current_recording()) mark_kind(kind);
}
