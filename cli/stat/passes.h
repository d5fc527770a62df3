// Deals events into sets, and sets into runs.
#pragma once

#include <tare/tare.h>

#include <cstddef>
#include <string>
#include <vector>

namespace tare::cli::totals {

// Events that are opened as one set.
struct Batch {
  std::string list;
  std::vector<size_t> events;  // for each value of the list, its place in Plan::events
  std::string cgroup;
};

// The events that one run counts. A set has only so many, and one cgroup.
using Pass = std::vector<Batch>;

// These take the parts that cannot be divided: a name, or all in a pair of braces.
Pass pass_of_all(const std::vector<Batch> &parts);
// Each of these counts with no taking of turns.
std::vector<Pass> passes_that_fit(const std::vector<Batch> &parts, tare_options options);

}  // namespace tare::cli::totals
