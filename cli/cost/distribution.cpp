#include "cost/distribution.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/statistics.h"

namespace tare::cli::cost {
namespace {

std::vector<Bin> histogram_of(const std::vector<double> &sorted, double top, double resolution) {
  constexpr double most_bins = 10;
  const double width = (std::floor((top - sorted[0]) / resolution / most_bins) + 1) * resolution;
  std::vector<Bin> bins;
  auto next = sorted.begin();
  while (next != sorted.end() && *next <= top) {
    const double from = sorted[0] + width * static_cast<double>(bins.size());
    // Durations lie on the timer's steps, so the edge is tested half a step short of one.
    const auto end = std::lower_bound(next, sorted.end(), from + width - resolution / 2);
    bins.push_back({from, from + width, static_cast<size_t>(end - next)});
    next = end;
  }
  if (next != sorted.end()) {
    bins.push_back({*next, sorted.back(), static_cast<size_t>(sorted.end() - next)});
  }
  return bins;
}

}  // namespace

Distribution distribution_of(std::vector<double> durations, double resolution) {
  std::sort(durations.begin(), durations.end());
  const auto count = static_cast<double>(durations.size());
  const double mean = std::accumulate(durations.begin(), durations.end(), 0.0) / count;
  double squares = 0;
  for (const double duration : durations) squares += (duration - mean) * (duration - mean);
  const double p99 = quantile(durations, 0.99);
  return {durations.front(),
          quantile(durations, 0.25),
          quantile(durations, 0.5),
          quantile(durations, 0.75),
          p99,
          durations.back(),
          mean,
          std::sqrt(squares / std::max(count - 1, 1.0)),
          histogram_of(durations, p99, resolution)};
}

}  // namespace tare::cli::cost
