/* Decides when a thread reads its own usage: at the end of a slow request, and now and then as a
 * baseline. Each of the two happens about once in `spacing_ns` of CPU time. The readings themselves
 * are the only source of that CPU time.
 *
 * A schedule stays with its ring, so it also works for threads that each serve one request. `marks`
 * is always the number of marks that the ring has taken so far. */
#ifndef TARE_SAMPLING_MARKS_USAGE_SCHEDULE_H
#define TARE_SAMPLING_MARKS_USAGE_SCHEDULE_H

#include <stdbool.h>
#include <stdint.h>

struct usage_schedule {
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
void usage_schedule_start(struct usage_schedule *schedule, uint64_t spacing_ns,
                          uint64_t spacing_ticks, uint64_t marks);

static inline void usage_schedule_change_thread(struct usage_schedule *schedule, uint64_t marks) {
  schedule->unread_marks += marks - schedule->read_marks;
  schedule->read_marks = marks;
  schedule->read_ns = 0;
  schedule->thread_has_read = false;
}

/* A baseline is most useful at a request's begin. A thread's first may also come at an end, since
 * the thread may serve only one request. */
static inline bool usage_schedule_wants_baseline(const struct usage_schedule *schedule,
                                                 uint64_t marks, bool opens) {
  return marks >= schedule->baseline_due && (opens || !schedule->thread_has_read);
}

/* Takes in a reading. `ticks` is the length of the request that it ends, or 0. */
void usage_schedule_update(struct usage_schedule *schedule, uint64_t marks, uint64_t cpu_ns,
                           uint64_t ticks);

#endif
