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

// Of the intervals that are added, for each place and event.
class Averages {
 public:
  Averages(const Request &request, const Plan &plan)
      : request_(request), plan_(plan), places_(plan.places.size(), Events(plan.events.size())) {}

  void add(const IntervalCounts &counts);
  Report report() const;

 private:
  struct Series {
    Count last;
    Mean amount, running_ns, coverage;
    std::string cause;

    void add(const Count &count);
  };

  using Events = std::vector<std::vector<Series>>;

  static Row row_for(Event event, const Series &series);
  bool has_row(size_t place, size_t event) const;
  std::vector<Row> rows_of(size_t place) const;
  void sort(std::vector<Row> &rows) const;

  const Request &request_;
  const Plan &plan_;
  std::vector<Events> places_;  // shaped like their readings
  Mean seconds_, user_seconds_, system_seconds_;
};

}  // namespace tare::cli::totals
