/* The list of this process's threads that have counters open for their requests.
 *
 * When a recording ends, an idle thread makes no mark at which it could close its counters. So
 * other threads close them. Until the list is empty, every mark takes the slow path for that. */
#ifndef TARE_SAMPLING_MARKS_COUNTER_LIST_H
#define TARE_SAMPLING_MARKS_COUNTER_LIST_H

#include "counters/request_set.h"
#include "sampling/marks/own_area.h"

/* The value of `recording_word` while the list is not empty. No recording has this number. */
#define THREADS_HAVE_COUNTERS UINT32_MAX

struct counter_list_entry {
  uint32_t is_held;     /* by its thread, during a mark */
  uint32_t is_expired;  /* another thread has closed the set, or would have */
  uint32_t counting;    /* the recorder's id for the set's events; 0 if not listed */
  struct tare_set *set; /* or `meter_closed` */
  struct counter_list_entry *next, **link;
};

static inline void counter_list_release(struct counter_list_entry *entry) {
  __atomic_store_n(&entry->is_held, 0, __ATOMIC_RELEASE);
}

/* The owner and a thread that wants to close its set each set their own flag, and then read the
 * other's. So one of them gives way. An atomic exchange would be a function call on arm64. After a
 * failure, only counter_list_remove() may follow. */
static inline bool counter_list_hold(struct counter_list_entry *entry) {
  __atomic_store_n(&entry->is_held, 1, __ATOMIC_SEQ_CST);
  if (LIKELY(!__atomic_load_n(&entry->is_expired, __ATOMIC_SEQ_CST))) return true;
  counter_list_release(entry);
  return false;
}

/* These two are for the calling thread's entry. The second closes its set, if it has one. */
void counter_list_add(struct own_area *area, struct counter_list_entry *entry, uint32_t counting,
                      struct tare_set *set);
void counter_list_remove(struct counter_list_entry *entry);

/* Closes a few threads' sets. It passes over those that are in a mark. */
void counter_list_close_idle(void);

/* For a forked child, where the sets count for the parent. Async-signal-safe. */
void counter_list_forget(void);

#endif
