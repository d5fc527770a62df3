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
  double grain(double otherwise) const { return weight ? squares / weight : otherwise; }
};

// A weight, made of samples that each weigh about `grain`. `extent` is the exposure, in any unit.
struct Observation {
  double weight, grain, extent;
};

// How unlikely it is that the two have one rate: the likelihood-ratio statistic, which holds for a
// few samples too, and adds up over independent pairs.
double surprise(Observation a, Observation b);

// The surprise that chance passes in any of so many comparisons less than one time in twenty.
double least_surprise(size_t comparisons);

}  // namespace tare::cli::profile
