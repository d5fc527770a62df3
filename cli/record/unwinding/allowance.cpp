#include "record/unwinding/allowance.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>

namespace tare::cli::unwinding {
namespace {

// It is read anew only when the recorder has had time to grow much.
rlim_t memory_ceiling() {
  constexpr rlim_t room = rlim_t{256} << 20;
  constexpr std::chrono::milliseconds shelf_life(50);
  static rlim_t ceiling = 0;
  static std::chrono::steady_clock::time_point read_at;
  const auto now = std::chrono::steady_clock::now();
  if (ceiling && now - read_at < shelf_life) return ceiling;
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  read_at = now;
  return ceiling = pages ? pages * static_cast<rlim_t>(getpagesize()) + room : RLIM_INFINITY;
}

}  // namespace

Allowance::Allowance() {
  getrlimit(RLIMIT_AS, &before_);
  const rlimit lower{std::min(before_.rlim_cur, memory_ceiling()), before_.rlim_max};
  setrlimit(RLIMIT_AS, &lower);
}

Allowance::~Allowance() {
  setrlimit(RLIMIT_AS, &before_);
}

}  // namespace tare::cli::unwinding
