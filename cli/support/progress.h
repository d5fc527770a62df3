// Progress on a terminal, and interruption by the user.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace tare::cli {

// From here on the first SIGINT or SIGTERM is only noted. A second one ends the process.
void catch_interruptions();

// The signal that was noted, or 0.
int interruption();

// Shown on a terminal, once the run has lasted a second. `share` is of this step, from 0 to 1.
void show_progress(const std::string &step, double share);
void clear_progress();

// Shows "run 2 of 5" on a terminal, beside the output of a command that is run several times.
class RepeatProgress {
 public:
  explicit RepeatProgress(int64_t runs);
  RepeatProgress(const RepeatProgress &) = delete;
  RepeatProgress &operator=(const RepeatProgress &) = delete;
  ~RepeatProgress();

  void show(int64_t runs_done) const;

 private:
  int64_t runs_;
  bool is_shown_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace tare::cli
