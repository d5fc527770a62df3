#include "sampling/marks/own_area.h"

#include <stdlib.h>
#include <tare/sample.h>
#include <unistd.h>

#include "kernel/host.h"
#include "kernel/ticks.h"
#include "sampling/marks/socket.h"
#include "sampling/processes/facts.h"

#define NAMELESS_NAMESPACE UINT64_MAX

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

static pid_t named_recorder(void) {
  const char *text = secure_getenv(TARE_RECORDER_VARIABLE);
  return text ? (pid_t)strtol(text, NULL, 10) : 0;
}

static bool join_recorder(struct mark_area *area, pid_t recorder) {
  struct recorder_search search = {recorder, area};
  return recorder > 0 && mark_area_search(recorder, true, join_area, &search) > 0;
}

/* The lock travels with the descriptor. So it holds while the area waits for the recorder, and goes
 * if the recorder dies or turns the area away. */
static bool send_area(const struct mark_area *area, int connection, uint64_t pid_namespace) {
  int theirs = mark_area_reopen(area);
  if (theirs < 0) return false;
  bool is_sent = mark_area_lock(theirs);
  if (is_sent) {
    __atomic_store_n(&area->header->recording, RECORDING_EXTENDED, __ATOMIC_RELEASE);
    is_sent = mark_socket_send(connection, theirs,
                               (struct mark_greeting){pid_namespace, getpid(), getppid()});
    if (!is_sent) __atomic_store_n(&area->header->recording, NOT_RECORDING, __ATOMIC_RELAXED);
  }
  close(theirs);
  return is_sent;
}

/* Replaces the area, if there is one, by a new one that the recorder has been sent. */
static void move_to_sent_area(struct own_area *own, pid_t recorder) {
  struct mark_area fresh;
  int connection = recorder > 0 ? mark_socket_connect(recorder) : -1;
  if (connection < 0) return;
  if (mark_area_create(&fresh, false, DEFAULT_MARK_CAPACITY) == 0) {
    fresh.header->terms.recorder = recorder;
    bool is_sent = send_area(&fresh, connection, own->pid_namespace);
    mark_area_close(is_sent ? &own->area : &fresh);
    if (is_sent) own->area = fresh;
  }
  close(connection);
}

/* NULL unless a recorder that knows the extensions has the area, or has been sent it. */
static const struct mark_terms *terms_of(const struct mark_area *area) {
  return area->header &&
                 __atomic_load_n(&area->header->recording, __ATOMIC_ACQUIRE) >= RECORDING_EXTENDED
             ? &area->header->terms
             : NULL;
}

/* The recorder was found in /proc under its own id. If this process is too, they share a namespace.
 * That is much cheaper to learn than the namespace itself. */
static bool is_beside(const struct mark_terms *terms) {
  return terms && terms->recorder == named_recorder() && proc_has_our_ids();
}

bool own_area_set_up(struct own_area *own) {
  bool is_inherited = own->area.header;
  if (!is_inherited) join_recorder(&own->area, named_recorder());
  const struct mark_terms *terms = terms_of(&own->area);
  uint64_t pid_namespace =
      !is_inherited && is_beside(terms) ? terms->pid_namespace : mark_pid_namespace();
  /* Without /proc, a child that can see its parent is taken to share its namespace. */
  if (!pid_namespace && is_inherited && getppid() == 0) pid_namespace = NAMELESS_NAMESPACE;
  if (pid_namespace) own->pid_namespace = pid_namespace;
  if (!is_inherited) {
    if (!terms) ticks_init(); /* which reads sysfs */
    own->ticks_are_cycles = terms ? terms->ticks_are_cycles : ticks_use_cycles();
  }
  /* In another pid namespace, only the socket tells the recorder which process this is. */
  if (!own->area.header)
    move_to_sent_area(own, named_recorder());
  else if (terms && own->pid_namespace && terms->pid_namespace != own->pid_namespace)
    move_to_sent_area(own, terms->recorder);
  if (!own->area.header && mark_area_create(&own->area, false, DEFAULT_MARK_CAPACITY) < 0)
    return false;
  __atomic_fetch_add(&own->area.header->processes, 1, __ATOMIC_RELAXED);
  return true;
}

/* A daemon closes every descriptor, but the recorder that started it still has the file. */
static struct mark_slot *map_slot(const struct mark_area *area, uint32_t index) {
  if (mark_area_has_file(area)) return mark_slot_map(area, index);
  struct mark_area again;
  if (!join_recorder(&again, named_recorder())) return NULL;
  struct mark_slot *slot = again.inode == area->inode && again.capacity == area->capacity
                               ? mark_slot_map(&again, index)
                               : NULL;
  mark_area_close(&again);
  return slot;
}

static bool claim_index(const struct mark_area *area, uint32_t *index) {
  uint8_t *states = area->header->states;
  for (*index = 0; *index < area->slot_count; ++*index) {
    uint8_t state = SLOT_FREE;
    if (__atomic_load_n(&states[*index], __ATOMIC_RELAXED) == SLOT_FREE &&
        __atomic_compare_exchange_n(&states[*index], &state, SLOT_CLAIMED, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_RELAXED))
      return true;
  }
  return false;
}

bool own_area_claim(const struct own_area *own, struct mark_ring *ring) {
  struct mark_header *header = own->area.header;
  uint32_t index;
  if (!claim_index(&own->area, &index)) return false;
  struct mark_slot *slot = map_slot(&own->area, index);
  if (slot) {
    pid_t tid = host_thread_id();
    *slot = (struct mark_slot){.pid = getpid(),
                               .tid = tid,
                               .first_tid = tid,
                               .can_count = true,
                               .pid_namespace = own->pid_namespace,
                               .ticks_are_cycles = own->ticks_are_cycles};
    *ring = (struct mark_ring){
        .mask = own->area.capacity - 1,
        .slot = slot,
        .index = index,
        .tid = tid,
        .is_warm = index < __atomic_load_n(&header->warm_slots, __ATOMIC_RELAXED)};
  }
  uint32_t used = __atomic_load_n(&header->slots_used, __ATOMIC_RELAXED);
  while (used <= index && !__atomic_compare_exchange_n(&header->slots_used, &used, index + 1, true,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
  __atomic_store_n(&header->states[index], slot ? SLOT_LIVE : SLOT_FREE, __ATOMIC_RELEASE);
  return slot != NULL;
}

void own_area_give_back(const struct own_area *own, struct mark_ring *ring) {
  __atomic_store_n(&own->area.header->states[ring->index], SLOT_FINISHED, __ATOMIC_RELEASE);
  mark_slot_unmap(ring->slot, own->area.capacity);
  *ring = (struct mark_ring){0};
}

void own_area_end_if_abandoned(const struct own_area *own) {
  if (mark_area_is_abandoned(&own->area))
    __atomic_store_n(&own->area.header->recording, NOT_RECORDING, __ATOMIC_RELAXED);
}
