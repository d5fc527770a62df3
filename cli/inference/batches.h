// The change between two batches of runs, one made after the other.
#pragma once

#include <cstddef>

#include "inference/change.h"

namespace tare::cli::inference {

class Batches {
 public:
  // Each batch has a value or more, in the order of running. `machine` is by how many percent the
  // machine itself is known to have been slower for B, and may be negative.
  Batches(std::vector<double> a, std::vector<double> b, double risk, double machine = 0);

  // Fewer runs in each batch give no interval.
  static size_t fewest(double risk);

  // The change between the two medians, with a Mann-Whitney interval. On a steady machine the
  // interval misses with a chance of at most `risk`. It is widened, since `machine` may explain
  // part of the change. Any other drift between the batches looks like a change in the program.
  Change change() const;

  // For a count that repeats itself to within `slack`, so that a single run says enough.
  Change change_of_repeatable(double slack) const;

  // How many more runs each batch would probably need for the interval to exclude `threshold`.
  // Nothing if that is over 10,000, or if the machine's own change would still prevent it.
  std::optional<uint64_t> more_to_settle(double threshold) const;

 private:
  std::vector<double> a_, b_;
  double risk_, machine_;
};

}  // namespace tare::cli::inference
