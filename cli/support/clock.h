#pragma once

#include <cstdint>
#include <ctime>

namespace tare::cli {

// For the clocks that <chrono> lacks.
inline int64_t now_ns(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * int64_t{1'000'000'000} + now.tv_nsec;
}

}  // namespace tare::cli
