#pragma once

#include <string>

namespace tare::cli::profile {

// Reads C++'s names and both kinds of Rust's. Any other only loses its symbol version.
std::string demangled(const std::string &name);

}  // namespace tare::cli::profile
