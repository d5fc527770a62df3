#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tare::cli::probes {

// " The nearest names are ...", or nothing if none is near. A name is near if it or its last part
// is spelt much as `typed` is, or holds it.
std::string nearest_names(std::string_view typed, const std::vector<std::string> &known);

// A line for each of the first few, indented.
std::string listed(const std::vector<std::string> &names);

}  // namespace tare::cli::probes
