#pragma once

#include <optional>

#include "report/region_profile.h"

namespace tare::cli::report {

// How a net inclusive count differs between the ranks or threads that have the whole of it.
struct Spread {
  size_t members;
  Amount least;
  Amount most;
  size_t least_member;
  size_t most_member;
  double mean;
  double deviation;
  bool estimated;

  // The largest count over the mean: 1 is even. Nothing if even the largest is 0 or noise.
  std::optional<double> imbalance() const;
};

std::optional<Spread> spread_of(const std::vector<Share> &shares, size_t event);

}  // namespace tare::cli::report
