// Weights that are estimated from samples, and whether two differ by more than chance would give.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tare::cli::profile {

struct Estimate {
  uint64_t samples = 0, weight = 0;
  double squares = 0;  // of its samples' weights

  void add(uint64_t sample_weight);
  Estimate &operator+=(const Estimate &other);

  // The effective weight of one sample, for the sampling error; `otherwise` if there are none.
  double weight_per_sample(double otherwise) const { return weight ? squares / weight : otherwise; }
};

// A weight, made of samples of about `weight_per_sample` each. `extent` is how much was observed,
// in any unit. So the rate is `weight` over `extent`.
struct Observation {
  double weight, weight_per_sample, extent;
};

// The G-test's statistic for whether the two have the same rate. The larger it is, the less likely
// that is. It works with few samples, and adds up over independent pairs.
double g_statistic(Observation a, Observation b);

// A larger g_statistic() is significant at 5%, corrected for this many comparisons.
double critical_value(size_t comparisons);

}  // namespace tare::cli::profile
