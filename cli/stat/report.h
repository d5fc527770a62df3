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
  const Place *place = nullptr;
  size_t event_index = 0;

  const char *placeholder() const { return is_supported ? "<not counted>" : "<not supported>"; }
  // One CPU counts for all of a socket.
  int cpu_count() const { return event.is_system_wide ? 1 : place->cpu_count; }
};

struct Report {
  std::vector<Row> rows;
  std::optional<double> ends_at;  // for an interval
  int64_t runs = 0;
  double seconds = 0;
  double seconds_error = 0;
  std::optional<double> user_seconds, system_seconds;
};

// Gives each row of one place the remark that perf would, where the rows that it needs were
// counted.
void add_remarks(Report &report);

std::string as_separated(const Report &report, const Request &request);
std::string as_json_lines(const Report &report, const Request &request);
std::string as_table(const Report &report, const Request &request);
std::string interval_heading(const Request &request);

// "cpu", "core", "socket" or "thread", and the name of a row's in the table and with -x.
const char *place_kind(const Request &request);
std::string place_name(const Row &row, const Request &request);

}  // namespace tare::cli::totals
