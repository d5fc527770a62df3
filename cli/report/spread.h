#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "report/region_profile.h"

namespace tare::cli::report {

// How a net inclusive count differs between the ranks or threads that have the whole of it.
// Threads' waits at barriers are left out, as they would make every team look even.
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

// Suppose the main thread runs "step/kernel", and its workers mark only "kernel". Those are
// different paths, and the spread of either alone would blame the wrong thread. So such paths are
// joined, as are the paths inside them. Each then has the spread of them all.
class Spreads {
 public:
  // The profile must outlast it.
  explicit Spreads(const RegionProfile &profile);

  std::optional<Spread> of(PathId path, size_t event) const;
  bool is_joined(PathId path) const;
  // Each outermost path that was joined, with one of the others.
  const std::vector<std::pair<PathId, PathId>> &joined_roots() const { return joined_roots_; }

 private:
  void join_roots();
  void join_children();

  const RegionProfile &profile_;
  std::vector<std::vector<PathId>> groups_;
  std::map<PathId, size_t> group_of_;
  std::vector<std::pair<PathId, PathId>> joined_roots_;
};

}  // namespace tare::cli::report
