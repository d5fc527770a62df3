// The OpenMP hook knows only a region's address and its program's build id. This finds the function
// and the line. It stores them beside the region files, so that they survive a rebuild of the
// program.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tare::cli::report {

constexpr std::string_view kept_names_suffix = ".names";

// Replaces those of the names that stand for code. The new ones last as long as the process.
void name_code(const std::string &region_file, const std::vector<const char **> &names);

}  // namespace tare::cli::report
