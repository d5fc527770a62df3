/* The threads of this process that hold counters for their requests.
 *
 * When a recording ends, an idle thread does not come by to close its counters. So the marks of
 * other threads do that, and the gate sends them into the library until none are left. */
#ifndef TARE_SAMPLING_OWN_ROSTER_H
#define TARE_SAMPLING_OWN_ROSTER_H

#include "counters/exact.h"
#include "sampling/own_area.h"

/* What the gate reads while the roster is not empty. No recording has this number. */
#define GATE_COUNTING UINT32_MAX

struct roster_entry {
  uint32_t is_held;     /* by its thread, during a mark */
  uint32_t is_swept;    /* another thread has closed the set, or would have */
  uint32_t counting;    /* the recorder's id for the set's events; 0 while it is off the roster */
  struct tare_set *set; /* or `meter_closed` */
  struct roster_entry *next, **link;
};

static inline void roster_release(struct roster_entry *entry) {
  __atomic_store_n(&entry->is_held, 0, __ATOMIC_RELEASE);
}

/* The thread and a sweep each set their own flag and then look at the other's, so one of them gives
 * way. An exchange would be a call on arm64. After a failure only roster_remove() may follow. */
static inline bool roster_hold(struct roster_entry *entry) {
  __atomic_store_n(&entry->is_held, 1, __ATOMIC_SEQ_CST);
  if (LIKELY(!__atomic_load_n(&entry->is_swept, __ATOMIC_SEQ_CST))) return true;
  roster_release(entry);
  return false;
}

/* These two are for the calling thread's entry. The second closes its set, if it has one. */
void roster_add(struct own_area *area, struct roster_entry *entry, uint32_t counting,
                struct tare_set *set);
void roster_remove(struct roster_entry *entry);

/* Closes a few threads' sets. It passes over those that are in a mark. */
void roster_sweep(void);

/* For a forked child, where the sets count for the parent. Async-signal-safe. */
void roster_forget(void);

#endif
