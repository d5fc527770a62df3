// How fast threads and processes counted together. The rates of those that ran at once add up.
// Those that ran one after another share one rate: their counts over their times.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

namespace tare::cli::report {

// In nanoseconds. One that is not known overlaps every other.
struct Span {
  double begin = -HUGE_VAL;
  double end = HUGE_VAL;

  bool is_known() const { return begin > -HUGE_VAL; }
};

// What was counted in `ns` of time inside a region, somewhere within `span`.
struct Stint {
  Span span;
  double count = 0;
  double ns = 0;

  double rate() const { return ns > 0 ? count / ns : 0; }
};

// One stint with the rate of them all, and the time that they took together.
Stint combined(std::vector<Stint> stints);

// Only a process's own threads share a clock, so they are combined first.
class Pace {
 public:
  void add_thread(const Stint &stint) { stints_.push_back(stint); }
  void end_process(Span life);
  // What other threads counted in the same time.
  void add_to_last_process(double count);

  Stint total() const { return combined(stints_); }
  // Some process had threads that ran one after another.
  bool took_turns() const { return took_turns_; }
  // Threads were taken to run at once, as their file does not say.
  bool is_guessed() const { return is_guessed_; }

 private:
  std::vector<Stint> stints_;  // of processes, and then of the latest one's threads
  size_t processes_ = 0;
  bool took_turns_ = false;
  bool is_guessed_ = false;
};

}  // namespace tare::cli::report
