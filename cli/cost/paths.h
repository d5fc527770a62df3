// The ways to the counters that are timed.
#pragma once

#include <tare/tare.h>

#include <cstdint>

namespace tare::cli::cost {

// Another library chooses its own way to the counters, so it is a path of its own.
enum class Path : uint8_t { user, syscall, papi };

const char *path_name(Path path);
tare_options options_for(Path path, bool fenced);

}  // namespace tare::cli::cost
