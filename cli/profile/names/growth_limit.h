#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>

namespace tare::cli::profile {

// While it lives, allocations fail once the process has grown by so many bytes. elfutils believes
// the sizes that a file states and unpacks whatever is packed, but it copes with such a failure.
class GrowthLimit {
 public:
  explicit GrowthLimit(uint64_t bytes) {
    std::ifstream sizes("/proc/self/statm");
    uint64_t data_pages = 0;
    for (int field = 0; field < 6; field++) sizes >> data_pages;
    is_set_ = sizes && getrlimit(RLIMIT_DATA, &before_) == 0;
    const rlimit lower{std::min<rlim_t>(before_.rlim_cur, data_pages * getpagesize() + bytes),
                       before_.rlim_max};
    if (is_set_) setrlimit(RLIMIT_DATA, &lower);
  }
  GrowthLimit(const GrowthLimit &) = delete;
  GrowthLimit &operator=(const GrowthLimit &) = delete;
  ~GrowthLimit() {
    if (is_set_) setrlimit(RLIMIT_DATA, &before_);
  }

 private:
  rlimit before_{};
  bool is_set_;
};

}  // namespace tare::cli::profile
