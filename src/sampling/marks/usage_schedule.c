#include "sampling/marks/usage_schedule.h"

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

void usage_schedule_start(struct usage_schedule *schedule, uint64_t spacing_ns,
                          uint64_t spacing_ticks, uint64_t marks) {
  uint64_t least_slow = most(least(spacing_ticks, LONGEST_SPACING) / 32, 8);
  *schedule =
      (struct usage_schedule){.slow_ticks = spacing_ns ? 4 * least_slow : UINT64_MAX,
                              .baseline_due = spacing_ns ? marks + FIRST_STRIDE : UINT64_MAX,
                              .spacing_ns = least(spacing_ns, LONGEST_SPACING),
                              .least_slow_ticks = least_slow,
                              .read_marks = marks};
}

static void plan_baseline(struct usage_schedule *schedule, uint64_t marks, uint64_t used_ns) {
  uint64_t spacings = schedule->unread_marks ? SHORT_THREADS_SPACINGS : 1;
  schedule->recent_ns = schedule->recent_ns / 2 + used_ns + 1;
  schedule->recent_marks =
      (schedule->recent_marks + 1) / 2 + least(marks - schedule->read_marks, 1 << 20);
  uint64_t mark_ns = most(schedule->recent_ns / most(schedule->recent_marks, 1), 1);
  schedule->credit_ns += least(schedule->unread_marks, LONGEST_STRIDE) * mark_ns;
  schedule->unread_marks = 0;
  schedule->baseline_due = marks + least(spacings * schedule->spacing_ns / mark_ns, LONGEST_STRIDE);
}

/* Each slow request raises the threshold by one step, and each spacing of CPU time lowers it by
 * one. So there is about one slow request in each spacing. A new ring's first steps are larger,
 * since its first threshold is a guess. */
static void move_threshold(struct usage_schedule *schedule, uint64_t ticks) {
  uint64_t slow = schedule->slow_ticks;
  if (ticks > slow) {
    uint64_t leap = schedule->has_had_credit ? 0 : least(2 * slow, ticks);
    slow = least(most(slow + slow / 8, leap), UINT64_MAX / 4);
  }
  schedule->credit_ns = least(schedule->credit_ns, MOST_SPACINGS * schedule->spacing_ns);
  for (; schedule->credit_ns >= schedule->spacing_ns; schedule->credit_ns -= schedule->spacing_ns) {
    slow -= slow / 9;
    schedule->has_had_credit = true;
  }
  schedule->slow_ticks = most(slow, schedule->least_slow_ticks);
}

void usage_schedule_update(struct usage_schedule *schedule, uint64_t marks, uint64_t cpu_ns,
                           uint64_t ticks) {
  uint64_t used_ns = least(cpu_ns - schedule->read_ns, MOST_SPACINGS * schedule->spacing_ns);
  schedule->credit_ns += used_ns;
  /* A thread that was chosen for being slow says little about the threads that did not read. */
  if (schedule->thread_has_read || marks > schedule->baseline_due)
    plan_baseline(schedule, marks, used_ns);
  move_threshold(schedule, ticks);
  schedule->read_ns = cpu_ns;
  schedule->read_marks = marks;
  schedule->thread_has_read = true;
}
