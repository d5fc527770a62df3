// The timings of one thing, taken a round at a time so that several things can take turns.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "cost/distribution.h"
#include "cost/timer.h"
#include "cost/worker.h"

namespace tare::cli::cost {

// Nanoseconds a call. With a batch above 1 they describe the batches' means, not single calls.
struct Timings {
  std::string missing;  // why there are none
  size_t calls = 0;
  size_t batch = 1;
  double first = 0;  // the process's first call, which the rest leave out
  Distribution ns{};

  explicit operator bool() const { return missing.empty(); }
};

struct Effort {
  size_t calls;
  std::optional<double> most_ns;  // fewer calls are made if they would take longer
  bool timed_singly = false;
};

class TimingSeries {
 public:
  TimingSeries(const Timer &timer, const MakeBenchmark &make, Effort effort);

  // Times each series in turn, so that a change in the machine's load affects all alike. Ends early
  // on Ctrl-C.
  static void take_turns(std::deque<TimingSeries> &all, const std::string &title);

  Timings summary() const;
  // Nanoseconds a call, for each batch in the order taken.
  const std::vector<double> &durations() const { return durations_; }

 private:
  template <typename Step>
  void attempt(Step step);
  void plan();
  void run_round(size_t round, size_t rounds);
  double least_of_a_few();
  double per_call(uint64_t timing) const;

  const Timer &timer_;
  Effort effort_;
  Worker worker_;
  size_t batch_ = 1, wanted_ = 0;
  double first_ = 0;
  std::vector<double> durations_;
  std::string failure_;
};

}  // namespace tare::cli::cost
