#include "sampling/usage_pace.h"

#define LONGEST_SPACING (UINT64_C(1) << 36) /* keeps the products below in range */

enum {
  FIRST_STRIDE = 2,
  LONGEST_STRIDE = 1 << 16,
  MOST_SPACINGS = 16, /* that one reading earns */
  /* Among short threads a baseline serves no later request, and only tells their CPU time. */
  SHORT_THREADS_SPACINGS = 4
};

static uint64_t least(uint64_t a, uint64_t b) {
  return a < b ? a : b;
}

static uint64_t most(uint64_t a, uint64_t b) {
  return a > b ? a : b;
}

void usage_pace_start(struct usage_pace *pace, uint64_t spacing_ns, uint64_t spacing_ticks,
                      uint64_t marks) {
  uint64_t least_slow = most(least(spacing_ticks, LONGEST_SPACING) / 32, 8);
  *pace = (struct usage_pace){.slow_ticks = spacing_ns ? 4 * least_slow : UINT64_MAX,
                              .baseline_due = spacing_ns ? marks + FIRST_STRIDE : UINT64_MAX,
                              .spacing_ns = least(spacing_ns, LONGEST_SPACING),
                              .least_slow_ticks = least_slow,
                              .read_marks = marks};
}

static void plan_baseline(struct usage_pace *pace, uint64_t marks, uint64_t used_ns) {
  uint64_t spacings = pace->unread_marks ? SHORT_THREADS_SPACINGS : 1;
  pace->recent_ns = pace->recent_ns / 2 + used_ns + 1;
  pace->recent_marks = (pace->recent_marks + 1) / 2 + least(marks - pace->read_marks, 1 << 20);
  uint64_t mark_ns = most(pace->recent_ns / most(pace->recent_marks, 1), 1);
  pace->credit_ns += least(pace->unread_marks, LONGEST_STRIDE) * mark_ns;
  pace->unread_marks = 0;
  pace->baseline_due = marks + least(spacings * pace->spacing_ns / mark_ns, LONGEST_STRIDE);
}

/* A slow reading raises the threshold by one step, and a spacing of CPU time lowers it by one. So
 * the two keep in step, and the threshold is never more than a step above a request that was seen.
 * A new ring's first steps are larger, as its first threshold is a guess. */
static void move_threshold(struct usage_pace *pace, uint64_t ticks) {
  uint64_t slow = pace->slow_ticks;
  if (ticks > slow) {
    uint64_t leap = pace->has_had_credit ? 0 : least(2 * slow, ticks);
    slow = least(most(slow + slow / 8, leap), UINT64_MAX / 4);
  }
  pace->credit_ns = least(pace->credit_ns, MOST_SPACINGS * pace->spacing_ns);
  for (; pace->credit_ns >= pace->spacing_ns; pace->credit_ns -= pace->spacing_ns) {
    slow -= slow / 9;
    pace->has_had_credit = true;
  }
  pace->slow_ticks = most(slow, pace->least_slow_ticks);
}

void usage_pace_update(struct usage_pace *pace, uint64_t marks, uint64_t cpu_ns, uint64_t ticks) {
  uint64_t used_ns = least(cpu_ns - pace->read_ns, MOST_SPACINGS * pace->spacing_ns);
  pace->credit_ns += used_ns;
  /* A thread that was chosen for being slow says little about the threads that did not read. */
  if (pace->thread_has_read || marks > pace->baseline_due) plan_baseline(pace, marks, used_ns);
  move_threshold(pace, ticks);
  pace->read_ns = cpu_ns;
  pace->read_marks = marks;
  pace->thread_has_read = true;
}
