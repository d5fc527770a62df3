#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <mutex>
#include <set>

namespace tare::cli::profile {

// While it lives, allocations fail once the process has grown by `bytes`. elfutils trusts the sizes
// that a file states, so a damaged file could make it take all memory. It does cope with a failed
// allocation. The limit applies to the whole process: if two threads set one, the lower holds.
class GrowthLimit {
 public:
  explicit GrowthLimit(uint64_t bytes) {
    const std::lock_guard lock(mutex_);
    if (ceilings_.empty()) getrlimit(RLIMIT_DATA, &original_);
    const rlim_t used = data_bytes();
    own_ = ceilings_.insert(used ? used + bytes : RLIM_INFINITY);
    apply();
  }
  GrowthLimit(const GrowthLimit &) = delete;
  GrowthLimit &operator=(const GrowthLimit &) = delete;
  ~GrowthLimit() {
    const std::lock_guard lock(mutex_);
    ceilings_.erase(own_);
    apply();
  }

 private:
  static void apply() {
    rlimit limit = original_;
    if (!ceilings_.empty()) limit.rlim_cur = std::min(limit.rlim_cur, *ceilings_.begin());
    setrlimit(RLIMIT_DATA, &limit);
  }

  // 0 if unknown. The unwinder sets a limit for each new address, so a recent reading is reused.
  static rlim_t data_bytes() {
    static rlim_t pages = 0;
    static std::chrono::steady_clock::time_point read_at;
    const auto now = std::chrono::steady_clock::now();
    if (!pages || now - read_at >= std::chrono::milliseconds(50)) {
      std::ifstream sizes("/proc/self/statm");
      for (int field = 0; field < 6; field++) sizes >> pages;
      if (!sizes) pages = 0;
      read_at = now;
    }
    return pages * static_cast<rlim_t>(getpagesize());
  }

  static inline std::mutex mutex_;
  static inline std::multiset<rlim_t> ceilings_;
  static inline rlimit original_{};
  std::multiset<rlim_t>::iterator own_;
};

}  // namespace tare::cli::profile
