// Divides events into sets, and sets into passes. Each pass is one run of the command.
#pragma once

#include <tare/tare.h>

#include <cstddef>
#include <string>
#include <vector>

namespace tare::cli::totals {

// Events that are opened as one set.
struct EventList {
  std::string list;
  std::vector<size_t> events;  // for each value of the list, its place in Plan::events
  std::string cgroup;
};

// The events that one run counts. A set has only so many, and one cgroup.
using Pass = std::vector<EventList>;

// These take the parts that cannot be divided: a name, or all in a pair of braces.
Pass pass_of_all(const std::vector<EventList> &parts);
// Each of these passes fits on the counters at once, so nothing is multiplexed.
std::vector<Pass> passes_that_fit(const std::vector<EventList> &parts, tare_options options);

}  // namespace tare::cli::totals
