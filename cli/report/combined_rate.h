// The rate of an event over several threads or processes. If they ran at the same time, their rates
// add up. If they ran one after another, the rate is their total count over their total time.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

namespace tare::cli::report {

// In nanoseconds. One that is not known overlaps every other.
struct TimeRange {
  double begin = -HUGE_VAL;
  double end = HUGE_VAL;

  bool is_known() const { return begin > -HUGE_VAL; }
};

// What was counted in `ns` of time inside a region, somewhere within `span`.
struct TimedCount {
  TimeRange span;
  double count = 0;
  double ns = 0;

  double rate() const { return ns > 0 ? count / ns : 0; }
};

// The result has their combined rate, and the time that they took together.
TimedCount combined(std::vector<TimedCount> timed_counts);

// Only a process's own threads share a clock, so they are combined first.
class CombinedRate {
 public:
  void add_thread(const TimedCount &timed) { timed_counts_.push_back(timed); }
  void end_process(TimeRange life);
  // What other threads counted in the same time.
  void add_to_last_process(double count);

  TimedCount total() const { return combined(timed_counts_); }
  // Some process had threads that ran one after another.
  bool took_turns() const { return took_turns_; }
  // Threads were taken to run at once, as their file does not say.
  bool is_guessed() const { return is_guessed_; }

 private:
  std::vector<TimedCount> timed_counts_;  // of processes, and then of the latest one's threads
  size_t processes_ = 0;
  bool took_turns_ = false;
  bool is_guessed_ = false;
};

}  // namespace tare::cli::report
