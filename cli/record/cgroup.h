// Finds a control group.
#pragma once

#include <string>

namespace tare::cli::sampling {

// Its absolute directory. `name` is a directory of the cgroup2 file system, or a path or a line of
// /proc/PID/cgroup.
std::string find_cgroup(const std::string &name);

}  // namespace tare::cli::sampling
