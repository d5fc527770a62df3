// Runs programs that were built for PAPI on the drop-in.
#pragma once

#include <string>
#include <vector>

#include "support/child.h"

namespace tare::cli::launch {

// PAPI_OUTPUT_DIRECTORY, or else the working directory.
std::string default_papi_directory();

// Adds the variables that redirect libpapi and put its output in `directory`. Throws an Error if
// the drop-in is not installed.
void use_drop_in(const std::string &directory, const std::string &events,
                 Child::Environment &environment);

// Looks at each word that names a program.
void warn_of_static_papi(const std::vector<std::string> &command);

}  // namespace tare::cli::launch
