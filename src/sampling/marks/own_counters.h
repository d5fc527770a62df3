/* The events that a thread counts for each of its requests, while its recorder asks for that. */
#ifndef TARE_SAMPLING_MARKS_OWN_COUNTERS_H
#define TARE_SAMPLING_MARKS_OWN_COUNTERS_H

#include "sampling/marks/counter_list.h"
#include "sampling/marks/own_area.h"

struct own_counters {
  struct counter_list_entry entry; /* first, as a forked child frees it by this */
  uint32_t fast_recording;         /* in which the quick calls below may be used */
  uint64_t count;
  uint64_t stamp;     /* of the entries with its counts */
  uint64_t check_due; /* in ticks */
  int64_t starts[MAX_REQUEST_EVENTS];
  uint64_t spent_ticks;            /* since the last check */
  uint64_t longest_reading;        /* that is believed, in ticks */
  uint64_t checked_head, switches; /* at the last check */
  bool has_counted;                /* since then */
  bool has_start;                  /* the last reset worked */
  struct own_area *own;
  struct mark_ring *ring; /* that points to these, or NULL */
  const char *reported;   /* the last cause that the recorder was given */
};

/* For a forked child. Async-signal-safe. */
void own_counters_forget(void);

/* The id of the events that this recording counts, or 0. */
static inline uint32_t own_counters_wanted(const struct mark_header *header, uint32_t recording) {
  const struct mark_counting *counting = &header->counting;
  if (recording > __atomic_load_n(&counting->last_recording, __ATOMIC_ACQUIRE)) return 0;
  uint32_t first = __atomic_load_n(&counting->first_recording, __ATOMIC_RELAXED);
  return recording >= first ? first : 0;
}

/* Locks the calling thread's counters against being closed, or gives NULL if it cannot count those
 * events. Before a begin or resume, it also opens them and does any other slow work. */
struct own_counters *own_counters_hold(struct own_area *own, uint32_t counting,
                                       const struct mark_ring *ring, bool opens);

/* These two unlock the counters. The first starts counting. The second appends the counts, if there
 * is room for them and for the mark that must follow. */
void own_counters_begin(struct own_counters *counters, struct mark_ring *ring);
void own_counters_end(struct own_counters *counters, struct mark_ring *ring, uint64_t ticks);

/* ---- The same for hardware counters that need no refresh. False if it takes the above. ---- */

#ifdef TARE_HAS_USER_READ
ALWAYS_INLINE bool own_counters_are_inline(const struct own_counters *counters,
                                           const struct mark_header *header) {
  return LIKELY(__atomic_load_n(&header->recording, __ATOMIC_RELAXED) ==
                counters->fast_recording) &&
         LIKELY(request_set_is_inline(counters->entry.set));
}

ALWAYS_INLINE bool own_counters_begin_quickly(const struct mark_area *area,
                                              const struct mark_ring *ring) {
  struct own_counters *counters = ring->counters;
  if (!LIKELY(counters && ring->head != ring->limit && ring->opened < counters->check_due &&
              counter_list_hold(&counters->entry)))
    return false;
  bool is_done = own_counters_are_inline(counters, area->header) &&
                 tare_slots_read(counters->entry.set, counters->starts);
  counter_list_release(&counters->entry);
  return is_done;
}

/* The entries count only once the caller has appended the mark. */
ALWAYS_INLINE bool own_counters_write_inline(const struct own_counters *counters,
                                             struct mark_ring *ring) {
  const struct tare_slot *slot = counters->entry.set->slots;
  const int64_t *start = counters->starts;
  struct mark_entry *entries = ring->slot->entries;
  uint64_t head = ring->head, mask = ring->mask, stamp = counters->stamp;
  struct tare_step step;
  do {
    step = tare_slot_step(&slot);
    if (is_stale(step)) return false;
    entries[head++ & mask] = (struct mark_entry){stamp, step.count - (uint64_t)*start++};
  } while (step.more >= 0);
  ring->head = head;
  ring->other_entries += counters->count;
  return true;
}

ALWAYS_INLINE bool own_counters_end_quickly(const struct mark_area *area, struct mark_ring *ring) {
  struct own_counters *counters = ring->counters;
  if (!LIKELY(counters && ring->limit - ring->head > counters->count &&
              counter_list_hold(&counters->entry)))
    return false;
  bool is_done =
      own_counters_are_inline(counters, area->header) && own_counters_write_inline(counters, ring);
  counter_list_release(&counters->entry);
  return is_done;
}
#else
#define own_counters_begin_quickly(area, ring) false
#define own_counters_end_quickly(area, ring) false
#endif

#endif
