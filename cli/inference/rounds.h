// The change between two programs that ran in turns: the median of the rounds' own changes.
//
// Its interval is a confidence sequence. The chance that it ever misses the median, however often
// it is looked at and whenever the rounds stop, is at most `risk`. Only the order of the changes
// is used, so nothing is assumed of their distribution, and a wild run weighs no more than another.
#pragma once

#include <cstddef>

#include "inference/change.h"

namespace tare::cli::inference {

// What is known of one run's value. One that was not counted may be anything.
struct Bounds {
  double least = 0;
  double most = HUGE_VAL;
};

class Rounds {
 public:
  // `a` and `b` have a value for each round.
  Rounds(const std::vector<Bounds> &a, const std::vector<Bounds> &b, double risk);

  // Fewer give no interval.
  static size_t fewest(double risk);

  Change change() const;

  // The further rounds after which, four times in five, the interval will lie on one side of
  // `threshold`. Nothing if that takes over a million.
  std::optional<uint64_t> more_to_settle(double threshold) const;

  // Finds occasional slow runs, which the median hides. Gives the number of rounds in which B is
  // far above the threshold, or 0 unless those clearly outnumber the rounds in which it is as far
  // below.
  size_t far_above(double threshold) const;

 private:
  std::vector<double> lows_, highs_;  // the bounds of each round's change, sorted
  std::vector<double> known_;         // the changes that are exact
  double risk_;
};

}  // namespace tare::cli::inference
