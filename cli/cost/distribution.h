#pragma once

#include <cstddef>
#include <vector>

namespace tare::cli::cost {

struct Bin {
  double from, to;
  size_t count;
};

// Of some durations in nanoseconds.
struct Distribution {
  double minimum, lower_quartile, median, upper_quartile, p99, maximum, mean, deviation;
  // Equal bins from the minimum to the 99th percentile, then one for any durations beyond.
  std::vector<Bin> histogram;
};

// There must be a duration. No bin is narrower than `resolution`, so none is empty by rounding.
Distribution distribution_of(std::vector<double> durations, double resolution);

}  // namespace tare::cli::cost
