// The results, ready to be written in any format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stat/counters.h"
#include "stat/plan.h"
#include "stat/request.h"

namespace tare::cli::totals {

// A rate or ratio that is shown beside a count.
struct Remark {
  double value;
  std::string unit;
  int decimals;
  bool is_percentage;
};

struct Row {
  Event event;
  std::optional<Amount> amount;  // the mean, if there were several runs
  bool is_supported;
  uint64_t running_ns;
  double percent_counted;  // 100 only for an exact count
  double percent_error;    // the standard error of the mean
  std::string cause;
  std::optional<Remark> remark;

  const char *placeholder() const { return is_supported ? "<not counted>" : "<not supported>"; }
};

struct Report {
  std::vector<Row> rows;
  std::optional<double> ends_at;  // for an interval
  int64_t runs = 0;
  double seconds = 0;
  double seconds_error = 0;
  std::optional<double> user_seconds, system_seconds;
};

// Gives each row the remark that perf would, where the rows that it needs were counted.
void add_remarks(Report &report);

std::string as_separated(const Report &report, const Request &request);
std::string as_json_lines(const Report &report, const Request &request);
std::string as_table(const Report &report, const Request &request);
std::string interval_heading();

}  // namespace tare::cli::totals
