// Gives events the cgroups that -G names.
#pragma once

#include <string>
#include <vector>

#include "support/descriptor.h"

namespace tare::cli::totals {

// Assigns the names of one -G to events, as perf does. `cgroups` has a name for each event. `dealt`
// counts the names of earlier -G options, and `event_count` the events before this one.
void deal_cgroups(const std::string &names, size_t event_count, size_t &dealt,
                  std::vector<std::string> &cgroups);

// Throws if there is no such cgroup.
Descriptor open_cgroup(const std::string &name);

}  // namespace tare::cli::totals
