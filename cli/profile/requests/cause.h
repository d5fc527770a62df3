#pragma once

#include <cstddef>
#include <cstdint>

namespace tare::cli::profile {

enum class Cause : uint8_t { cpu, page_faults, blocked, preempted, stalled, unknown };

inline const char *cause_name(Cause cause) {
  constexpr const char *names[] = {"cpu",       "page-faults", "blocked",
                                   "preempted", "stalled",     "unknown"};
  return names[static_cast<size_t>(cause)];
}

}  // namespace tare::cli::profile
