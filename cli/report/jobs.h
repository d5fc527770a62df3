// What the processes of a report say of each other: who is missing, and who shared a machine.
#pragma once

#include <map>
#include <vector>

#include "report/combined_rate.h"
#include "report/runs.h"

namespace tare::cli::report {

struct RankGap {
  int64_t first;
  int64_t last;
};

// Each launch is checked by itself, as one `tare run` may hold several.
std::vector<RankGap> missing_ranks(const std::vector<const Run *> &runs);

// Where and when a process ran, among the others.
struct Lifetime {
  // Processes that ran on one machine at overlapping times have the same number here.
  size_t overlap;
  TimeRange life;
};

std::map<const Process *, Lifetime> lifetimes_of(const std::vector<const Run *> &runs);

}  // namespace tare::cli::report
