#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace tare::cli {

// The value below which `share` (0 to 1) of a sorted, non-empty sample lies, interpolating.
template <typename Number>
double quantile(const std::vector<Number> &sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(place);
  const auto low = static_cast<double>(sorted[below]);
  const auto high = static_cast<double>(sorted[std::min(below + 1, sorted.size() - 1)]);
  return low + (high - low) * (place - static_cast<double>(below));
}

}  // namespace tare::cli
