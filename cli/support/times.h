// Lengths of time, as people type them.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace tare::cli {

using Nanoseconds = std::chrono::nanoseconds;

// "50ms", "1.5 s" or "10 minutes", from 1 ns to a year. A bare number is in `bare_unit`, if given.
std::optional<Nanoseconds> parse_time(std::string_view text, std::string_view bare_unit = "");

}  // namespace tare::cli
