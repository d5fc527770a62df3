// Which metrics a report has, and by whose formulas: those that the program stored, or else the
// preset files' for the CPU that counted. This machine's CPU plays no part.
#pragma once

#include <string>
#include <vector>

#include "report/metrics.h"

namespace tare::cli::report {

class MetricChoice {
 public:
  // The profile must outlast it and its metrics.
  explicit MetricChoice(const RegionProfile &profile);

  // Those that the program was asked for, and every other ratio and rate that was counted.
  std::vector<Metric> available();
  // What the lists of -M name, counted or not.
  std::vector<Metric> named(const std::vector<std::string> &lists);

  // Why the metrics may lack values.
  std::vector<std::string> notes_on(const std::vector<Metric> &metrics) const;

 private:
  bool has_one_formula(const StoredMetric &stored) const;
  Metric from_file(const StoredMetric &stored);
  Metric from_presets(const Formula &formula) const;

  const RegionProfile &profile_;
  std::vector<std::string> counted_;
  bool has_one_cpu_;
  tare_query query_{};
  std::vector<std::string> notes_;
};

}  // namespace tare::cli::report
