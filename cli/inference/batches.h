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

  // Of the medians. The interval is Mann and Whitney's, which misses with a chance of at most
  // `risk` on a steady machine. It is widened to allow that `machine` made part of the change.
  // Other drift between the batches cannot be told from a change in the program.
  Change change() const;

  // For a count that repeats itself to within `slack`, so that a single run says enough.
  Change change_of_repeatable(double slack) const;

  // The further runs of each with which new batches would probably have an interval on
  // one side of `threshold`. Nothing if that takes over 10,000, or `machine` is in the way.
  std::optional<uint64_t> more_to_settle(double threshold) const;

 private:
  std::vector<double> a_, b_;
  double risk_, machine_;
};

}  // namespace tare::cli::inference
