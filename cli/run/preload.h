// Has the dynamic linker load libraries into the command, and into whatever that starts.
#pragma once

#include <string>
#include <vector>

#include "support/child.h"

namespace tare::cli::launch {

// Throws an Error if the dynamic linker cannot be given this path.
void require_preloadable(const std::string &library);

// The libraries, which are in one folder, come before any that the user preloads.
void preload(const std::vector<std::string> &libraries, std::vector<std::string> &command,
             Child::Environment &environment);

}  // namespace tare::cli::launch
