/* A program's own view of a slot. */
#ifndef TARE_SAMPLING_MARKS_RING_H
#define TARE_SAMPLING_MARKS_RING_H

#include "sampling/marks/area.h"
#include "sampling/marks/usage_schedule.h"

struct mark_ring {
  uint64_t head, limit; /* marks go straight in until these meet */
  uint64_t mask;
  struct mark_slot *slot;
  uint32_t fast_recording; /* `recording`, or 0 if the clock or the counters take a call */
  uint32_t recording;      /* the one that `schedule` is for */
  uint64_t opened;         /* the ticks of the last begin or resume */
  struct usage_schedule schedule;
  uint64_t other_entries;        /* than marks */
  uint64_t drops;                /* since the last mark that went in */
  struct own_counters *counters; /* its thread's, or NULL */
  uint32_t index;
  pid_t tid;
  bool is_warm; /* its pages exist, though this process has yet to touch them */
};

static inline void ring_append_entry(struct mark_ring *ring, uint64_t stamp, uint64_t id) {
  struct mark_slot *slot = ring->slot;
  uint64_t head = ring->head;
  slot->entries[head & ring->mask] = (struct mark_entry){stamp, id};
  ring->head = head + 1;
  __atomic_store_n(&slot->head, head + 1, __ATOMIC_RELEASE);
}

static inline void ring_append(struct mark_ring *ring, uint64_t ticks, enum mark_kind kind,
                               uint64_t id) {
  ring_append_entry(ring, ticks << MARK_KIND_BITS | kind, id);
}

static inline void ring_append_extra(struct mark_ring *ring, uint64_t stamp, uint64_t id) {
  ring->other_entries++;
  ring_append_entry(ring, stamp, id);
}

static inline void ring_append_other(struct mark_ring *ring, uint64_t value, enum mark_kind kind,
                                     uint64_t id) {
  ring_append_extra(ring, value << MARK_KIND_BITS | kind, id);
}

/* For the ring's next thread, after changes that no entry follows. */
static inline void ring_release(struct mark_ring *ring) {
  __atomic_store_n(&ring->tid, ring->tid, __ATOMIC_RELEASE);
}

static inline uint64_t ring_marks(const struct mark_ring *ring) {
  return ring->head - ring->other_entries;
}

static inline uint64_t ring_room(const struct mark_ring *ring) {
  uint64_t unread = ring->head - __atomic_load_n(&ring->slot->tail, __ATOMIC_ACQUIRE);
  return unread <= ring->mask ? ring->mask + 1 - unread : 0;
}

/* Whether `count` entries fit now. None do until earlier drops have been reported. */
static inline bool ring_reserve(struct mark_ring *ring, uint64_t count) {
  if (ring->limit - ring->head >= count) return true;
  if (!ring->slot || ring->drops || ring_room(ring) < count) return false;
  ring->limit = ring->head + count;
  return true;
}

#endif
