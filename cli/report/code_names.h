// The OpenMP hook names a region by an address in a build. These give it its function and line, and
// keep that beside the region files, so that it outlasts the program's file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tare::cli::report {

constexpr std::string_view kept_names_suffix = ".names";

// Replaces those of the names that stand for code. The new ones last as long as the process.
void name_code(const std::string &region_file, const std::vector<const char **> &names);

}  // namespace tare::cli::report
