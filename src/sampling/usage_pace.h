/* When a thread reads its own usage: at the end of a slow request, and now and then as a baseline.
 * Each kind comes about once for each spacing of CPU time, which only the readings themselves tell.
 *
 * A pace stays with a ring, so it also steers threads that each serve one request. `marks` is
 * always the number that the ring has taken so far. */
#ifndef TARE_SAMPLING_USAGE_PACE_H
#define TARE_SAMPLING_USAGE_PACE_H

#include <stdbool.h>
#include <stdint.h>

struct usage_pace {
  uint64_t slow_ticks;   /* a request that takes longer is slow */
  uint64_t baseline_due; /* in marks */
  uint64_t spacing_ns, least_slow_ticks;
  uint64_t credit_ns;               /* CPU time that has not lowered `slow_ticks` yet */
  uint64_t recent_ns, recent_marks; /* sums that fade, for the CPU time that a mark stands for */
  uint64_t read_ns, read_marks;     /* at the thread's last reading, or at its start */
  uint64_t unread_marks;            /* that ended threads made after their last readings */
  bool thread_has_read, has_had_credit;
};

/* With a spacing of 0, nothing is ever slow or due. */
void usage_pace_start(struct usage_pace *pace, uint64_t spacing_ns, uint64_t spacing_ticks,
                      uint64_t marks);

static inline void usage_pace_change_thread(struct usage_pace *pace, uint64_t marks) {
  pace->unread_marks += marks - pace->read_marks;
  pace->read_marks = marks;
  pace->read_ns = 0;
  pace->thread_has_read = false;
}

/* A baseline waits for a request's begin, where it tells most. But a thread may have only one. */
static inline bool usage_pace_wants_baseline(const struct usage_pace *pace, uint64_t marks,
                                             bool opens) {
  return marks >= pace->baseline_due && (opens || !pace->thread_has_read);
}

/* Takes in a reading. `ticks` is the length of the request that it ends, or 0. */
void usage_pace_update(struct usage_pace *pace, uint64_t marks, uint64_t cpu_ns, uint64_t ticks);

#endif
