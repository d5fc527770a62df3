// A place is what a row of counts covers: everything that was asked for, or one CPU, core, socket
// or thread.
#pragma once

#include <tare/tare.h>

#include <optional>
#include <string>
#include <vector>

#include "stat/request.h"

namespace tare::cli::totals {

struct Place {
  std::string label;                // "3", "S0-D0-C1", "S0" or "nginx-4321"; empty for the whole
  int cpu_count = 0;                // in a core or a socket
  std::optional<std::string> cpus;  // all of them if absent
  std::vector<int> tasks;           // none for CPUs, or for the command
};

std::vector<Place> find_places(const Request &request);

// What a set is opened with, but for its place and its cgroup.
tare_options options_for(const Request &request, bool with_kernel);

}  // namespace tare::cli::totals
