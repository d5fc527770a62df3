#include "record/unwinding/allowance.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>

namespace tare::cli::unwinding {
namespace {

std::chrono::nanoseconds time_by(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

// It is read anew only when the recorder has worked for long enough to have grown much.
rlim_t memory_ceiling(std::chrono::nanoseconds cpu_time) {
  constexpr rlim_t room = rlim_t{256} << 20;
  constexpr std::chrono::milliseconds shelf_life(20);
  static rlim_t ceiling = 0;
  static std::chrono::nanoseconds read_at;
  if (ceiling && cpu_time - read_at < shelf_life) return ceiling;
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  read_at = cpu_time;
  return ceiling = pages ? pages * static_cast<rlim_t>(getpagesize()) + room : RLIM_INFINITY;
}

}  // namespace

Allowance::Allowance() : start_(time_by(CLOCK_THREAD_CPUTIME_ID)) {
  getrlimit(RLIMIT_AS, &before_);
  const rlimit lower{std::min(before_.rlim_cur, memory_ceiling(start_)), before_.rlim_max};
  setrlimit(RLIMIT_AS, &lower);
}

Allowance::~Allowance() {
  setrlimit(RLIMIT_AS, &before_);
}

bool Allowance::is_used_up() const {
  // A table without an index is searched from its start, once.
  constexpr std::chrono::milliseconds longest(250);
  return time_by(CLOCK_THREAD_CPUTIME_ID) - start_ > longest;
}

}  // namespace tare::cli::unwinding
