// What the processes of a report say of each other: who is missing, and who shared a machine.
#pragma once

#include <map>
#include <vector>

#include "report/runs.h"

namespace tare::cli::report {

struct RankGap {
  int64_t first;
  int64_t last;
};

// Each launch is checked by itself, as one `tare run` may hold several.
std::vector<RankGap> missing_ranks(const std::vector<const Run *> &runs);

// Gives the same number to the processes that lived on one machine at overlapping times.
std::map<const Process *, size_t> number_crowds(const std::vector<const Run *> &runs);

}  // namespace tare::cli::report
