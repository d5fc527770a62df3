// Two things that a thread's totals do not show when it works in a team: its waits at barriers, and
// its work under another thread's path.
#pragma once

#include <vector>

#include "report/path_sums.h"
#include "report/record.h"

namespace tare::cli::report {

// Both have an amount for each of Record::values, or else none at all.
struct TeamCounts {
  // At OpenMP's barriers inside the path, if that is a parallel region or lies in one.
  std::vector<Amount> waits;
  // In the thread's own regions under the path, if it borrowed that.
  std::vector<Amount> worker_counts;
};

TeamCounts team_counts_of(const Record &record);

// A thread that only stood under another's path is not one of that path's threads.
bool is_only_borrowed(const tare_region_path &path);

}  // namespace tare::cli::report
