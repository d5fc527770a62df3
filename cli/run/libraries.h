#pragma once

#include <string>
#include <string_view>

namespace tare::cli::launch {

// The real path of a file that is installed beside libtare, as it is in a build tree too. Throws
// an Error, which begins with `what`, if there is none.
std::string installed_library(std::string_view what, std::string_view relative_path);

}  // namespace tare::cli::launch
