#include "sampling/marks.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <tare/sample.h>
#include <unistd.h>

#include "kernel/host.h"
#include "kernel/ticks.h"
#include "sampling/mark_area.h"
#include "support/hints.h"
#include "support/lock.h"

/* A thread that drops marks looks this seldom for a slot, or at whether its recorder lives. */
enum { DROPS_BETWEEN_CHECKS = 4096 };

struct mark_log {
  uint64_t head, limit; /* marks go straight in until these meet */
  uint64_t mask;
  struct mark_slot *slot;
  uint64_t drops; /* since the last mark that went in */
  uint32_t index;
};

/* `gate` points at the area's `recording`, or at one of these while there is no area. */
static const uint32_t not_set_up = 1, without_area = 0;
static const uint32_t *gate = &not_set_up;

static struct mark_area own_area;
static struct lock area_lock;
static pthread_key_t exit_key;
static bool watches_forks, has_key;
static _Thread_local struct mark_log own_log;

static inline bool is_wanted(void) {
  return __atomic_load_n(__atomic_load_n(&gate, __ATOMIC_RELAXED), __ATOMIC_RELAXED);
}

static void forget_slot(struct mark_log *log) {
  if (log->slot) mark_slot_unmap(log->slot, (uint32_t)log->mask + 1);
  *log = (struct mark_log){0};
}

static void end_thread(void *ended) {
  struct mark_log *log = ended;
  if (log->slot)
    __atomic_store_n(&own_area.header->states[log->index], SLOT_FINISHED, __ATOMIC_RELEASE);
  forget_slot(log);
}

/* A child stays in a recording that is under way. Otherwise it can be recorded apart. */
static void start_child(void) {
  bool was_being_changed = area_lock.holder != 0;
  area_lock = (struct lock){0};
  forget_slot(&own_log);
  if (!was_being_changed && gate != &not_set_up && is_wanted()) return;
  gate = &not_set_up;
  if (!was_being_changed) mark_area_close(&own_area);
  own_area.header = NULL;
}

struct recorder_search {
  pid_t recorder;
  struct mark_area *area;
};

static int join_area(int fd, void *context) {
  struct recorder_search *search = context;
  if (mark_area_open(search->area, search->recorder, fd) < 0) return 0;
  if (__atomic_load_n(&search->area->header->recording, __ATOMIC_RELAXED)) return 1;
  mark_area_close(search->area);
  return 0;
}

static bool join_recorder(struct mark_area *area) {
  const char *text = secure_getenv(TARE_RECORDER_VARIABLE);
  struct recorder_search search = {text ? (pid_t)strtol(text, NULL, 10) : 0, area};
  return search.recorder > 0 && mark_area_search(search.recorder, true, join_area, &search) > 0;
}

/* At load time, as a fork that has begun does not run handlers that come later. */
__attribute__((constructor)) static void watch_forks(void) {
  if (!watches_forks) watches_forks = pthread_atfork(NULL, NULL, start_child) == 0;
}

static void set_up(void) {
  watch_forks(); /* another constructor may mark before ours has run */
  if (!has_key) has_key = pthread_key_create(&exit_key, end_thread) == 0;
  ticks_init();
  bool has_area =
      watches_forks && has_key &&
      (join_recorder(&own_area) || mark_area_create(&own_area, false, DEFAULT_MARK_CAPACITY) == 0);
  __atomic_store_n(&gate, has_area ? &own_area.header->recording : &without_area, __ATOMIC_RELEASE);
}

int marks_prepare(void) {
  if (__atomic_load_n(&gate, __ATOMIC_ACQUIRE) == &not_set_up) {
    if (!lock_take(&area_lock)) return -1;
    if (gate == &not_set_up) set_up();
    lock_release(&area_lock);
  }
  return own_area.header ? __atomic_load_n(&own_area.fd, __ATOMIC_RELAXED) : -1;
}

/* A daemon closes every descriptor, but the recorder that started it still has the file. */
static struct mark_slot *map_slot(uint32_t index) {
  if (mark_area_has_file(&own_area)) return mark_slot_map(&own_area, index);
  struct mark_area again;
  if (!join_recorder(&again)) return NULL;
  struct mark_slot *slot = again.inode == own_area.inode ? mark_slot_map(&again, index) : NULL;
  mark_area_close(&again);
  return slot;
}

static bool claim_index(struct mark_header *header, uint32_t *index) {
  for (*index = 0; *index < own_area.slot_count; ++*index) {
    uint8_t state = SLOT_FREE;
    if (__atomic_load_n(&header->states[*index], __ATOMIC_RELAXED) == SLOT_FREE &&
        __atomic_compare_exchange_n(&header->states[*index], &state, SLOT_CLAIMED, false,
                                    __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
      return true;
  }
  return false;
}

static void claim_slot(struct mark_log *log) {
  struct mark_header *header = own_area.header;
  uint32_t index;
  if (!claim_index(header, &index)) return;
  struct mark_slot *slot = map_slot(index);
  if (slot) {
    *slot = (struct mark_slot){.pid = getpid(),
                               .tid = host_thread_id(),
                               .pid_namespace = mark_pid_namespace(),
                               .ticks_are_cycles = ticks_use_cycles()};
    *log = (struct mark_log){.mask = own_area.capacity - 1, .slot = slot, .index = index};
    pthread_setspecific(exit_key, log);
  }
  uint32_t used = __atomic_load_n(&header->slots_used, __ATOMIC_RELAXED);
  while (used <= index && !__atomic_compare_exchange_n(&header->slots_used, &used, index + 1, true,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
  __atomic_store_n(&header->states[index], slot ? SLOT_LIVE : SLOT_FREE, __ATOMIC_RELEASE);
}

static inline void append(struct mark_log *log, uint64_t ticks, enum mark_kind kind, uint64_t id) {
  struct mark_slot *slot = log->slot;
  uint64_t head = log->head;
  slot->entries[head & log->mask] = (struct mark_entry){ticks << MARK_KIND_BITS | kind, id};
  log->head = head + 1;
  __atomic_store_n(&slot->head, head + 1, __ATOMIC_RELEASE);
}

static void drop(struct mark_log *log) {
  if (log->slot)
    __atomic_store_n(&log->slot->dropped, log->slot->dropped + 1, __ATOMIC_RELAXED);
  else
    __atomic_fetch_add(&own_area.header->unplaced, 1, __ATOMIC_RELAXED);
  if (log->drops++ % DROPS_BETWEEN_CHECKS == 0 && mark_area_is_abandoned(&own_area))
    __atomic_store_n(&own_area.header->recording, 0, __ATOMIC_RELAXED);
}

/* Takes the room that the recorder has freed. After drops, a gap must fit before the mark. */
static bool make_room(struct mark_log *log) {
  uint64_t unread = log->head - __atomic_load_n(&log->slot->tail, __ATOMIC_ACQUIRE);
  uint64_t room = unread <= log->mask ? log->mask + 1 - unread : 0;
  if (room < (log->drops ? 2 : 1)) return false;
  log->limit = log->head + room;
  if (log->drops) append(log, ticks_now(), MARK_GAP, log->slot->dropped);
  log->drops = 0;
  return true;
}

NEVER_INLINE void mark_slowly(uint64_t id, enum mark_kind kind) {
  int saved_errno = errno, cancel_state;
  struct mark_log *log = &own_log;
  if (!log->slot && log->drops % DROPS_BETWEEN_CHECKS == 0) {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (marks_prepare() >= 0 && is_wanted()) claim_slot(log);
    pthread_setcancelstate(cancel_state, NULL);
  }
  if (log->slot && make_room(log))
    append(log, ticks_now(), kind, id);
  else if (own_area.header && is_wanted())
    drop(log);
  errno = saved_errno;
}

/* Apart from its callers, so that they need no stack frame when nobody records. */
NEVER_INLINE void mark(uint64_t id, enum mark_kind kind) {
  struct mark_log *log = &own_log;
  __asm__("" : "+r"(log)); /* or the compiler looks the thread's address up again at each use */
  /* A call of another clock here would have every mark save six registers. */
  if (LIKELY(log->head != log->limit && ticks_use_cycles()))
    append(log, arch_cycles(), kind, id);
  else
    mark_slowly(id, kind);
}

void tare_request_begin(uint64_t id) {
  if (is_wanted()) mark(id, MARK_BEGIN);
}

void tare_request_end(void) {
  if (is_wanted()) mark(0, MARK_END);
}

void tare_request_pause(void) {
  if (is_wanted()) mark(0, MARK_PAUSE);
}

void tare_request_resume(uint64_t id) {
  if (is_wanted()) mark(id, MARK_RESUME);
}
