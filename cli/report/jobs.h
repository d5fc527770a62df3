// What the processes of a report say of each other: who is missing, and who shared a machine.
#pragma once

#include <map>
#include <vector>

#include "report/pace.h"
#include "report/runs.h"

namespace tare::cli::report {

struct RankGap {
  int64_t first;
  int64_t last;
};

// Each launch is checked by itself, as one `tare run` may hold several.
std::vector<RankGap> missing_ranks(const std::vector<const Run *> &runs);

// Where and when a process ran, among the others.
struct Whereabouts {
  size_t crowd;  // the same for the processes that lived on one machine at overlapping times
  Span life;
};

std::map<const Process *, Whereabouts> place_processes(const std::vector<const Run *> &runs);

}  // namespace tare::cli::report
