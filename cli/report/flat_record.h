// A record with one outermost path for each name of each thread.
#pragma once

#include <deque>
#include <vector>

#include "report/record.h"

namespace tare::cli::report {

// For each value, the noise of the regions just inside, which an exclusive count takes on.
std::vector<double> inner_noise_of(const Record &record);

// Calls and exclusive counts are summed over all paths that end in the name. Inclusive counts leave
// out a call inside another of the same name, as the outer call already includes it. The result
// points into `nested`.
struct FlatRecord {
  explicit FlatRecord(const Record &nested);
  FlatRecord(const FlatRecord &) = delete;
  FlatRecord &operator=(const FlatRecord &) = delete;

  Record record;
  std::vector<double> inner_noise;

 private:
  void add_calls(const Record &nested, const PathRecord &from, PathRecord &into, bool is_inner,
                 const std::vector<double> &noise);

  std::deque<tare_region_value> values_;
};

}  // namespace tare::cli::report
