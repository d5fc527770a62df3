// Ratios of net inclusive counts, such as instructions per cycle.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/region_profile.h"

namespace tare::cli::report {

struct Ratio {
  double value;
  bool estimated;
  bool within_noise;
};

struct Metric {
  std::string name;
  bool in_percent;
  size_t numerator;
  size_t denominator;

  // Nothing unless both counts are whole, and the denominator stands clear of its noise.
  std::optional<Ratio> of(const Tally &tally) const;
};

// The metrics of which both events are among `chosen`, and were counted.
std::vector<Metric> metrics_of(const RegionProfile &profile, const std::vector<size_t> &chosen);

}  // namespace tare::cli::report
