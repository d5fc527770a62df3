#pragma once

#include <cstdint>
#include <vector>

#include "stat/plan.h"
#include "stat/report.h"
#include "stat/run.h"

namespace tare::cli::totals {

// Welford's running mean and variance.
class Mean {
 public:
  void add(Amount value);
  int64_t count() const { return count_; }
  Amount value() const { return mean_; }
  Amount standard_error() const;

 private:
  int64_t count_ = 0;
  Amount mean_ = 0;
  Amount squares_ = 0;
};

// Averages spans.
class Tally {
 public:
  explicit Tally(const Plan &plan) : plan_(plan), events_(plan.events.size()) {}

  void add(const Pass &pass, const Span &span);
  Report report() const;

 private:
  struct Series {
    Count last;
    Mean amount, running_ns, coverage;
    std::string cause;
  };

  static Row row_for(Event event, const Series &series);

  const Plan &plan_;
  std::vector<std::vector<Series>> events_;  // shaped like their readings
  Mean seconds_, user_seconds_, system_seconds_;
};

}  // namespace tare::cli::totals
