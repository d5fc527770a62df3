// Counters opened straight from the kernel, to check the library against.
#ifndef TARE_TESTS_OUTSIDE_COUNTER_H
#define TARE_TESTS_OUTSIDE_COUNTER_H

#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

#include "core_types.h"

namespace support {

// Counts the calling thread from its construction, on every type of core.
class OutsideCounter {
 public:
  enum Mode { kUser, kUserAndKernel, kUserPinned };

  OutsideCounter(uint32_t type, uint64_t config, Mode mode = kUser) {
    perf_event_attr attr{};
    attr.size = sizeof attr;
    attr.type = type;
    attr.config = config;
    attr.exclude_kernel = attr.exclude_hv = mode != kUserAndKernel;
    attr.pinned = mode == kUserPinned;
    if (type == PERF_TYPE_HARDWARE && config <= UINT32_MAX && is_hybrid())
      for (const CoreType &core : core_types()) open(attr, core.pmu);
    if (!is_open()) open(attr, 0);
  }
  OutsideCounter(const OutsideCounter &) = delete;
  OutsideCounter &operator=(const OutsideCounter &) = delete;
  ~OutsideCounter() {
    for (size_t i = 0; i < fd_count_; i++) close(fds_[i]);
  }

  static OutsideCounter instructions(Mode mode = kUser) {
    return {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, mode};
  }
  static OutsideCounter software(uint64_t config, Mode mode = kUser) {
    return {PERF_TYPE_SOFTWARE, config, mode};
  }

  bool is_open() const { return fd_count_ > 0; }
  int fd() const { return fds_[0]; }

  // -1 if it is not open, or is pinned and got no counter.
  int64_t count() const {
    int64_t total = 0, value = 0;
    for (size_t i = 0; i < fd_count_; i++, total += value)
      if (read(fds_[i], &value, sizeof value) != sizeof value) return -1;
    return fd_count_ > 0 ? total : -1;
  }

 private:
  static constexpr size_t kMostCoreTypes = 4;

  void open(perf_event_attr attr, uint64_t pmu) {
    attr.config |= pmu << 32;
    if (fd_count_ == kMostCoreTypes) return;
    const auto fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd >= 0) fds_[fd_count_++] = static_cast<int>(fd);
  }

  int fds_[kMostCoreTypes] = {-1};
  size_t fd_count_ = 0;
};

inline bool may_count() {
  return OutsideCounter::software(PERF_COUNT_SW_DUMMY).is_open();
}

inline bool may_count_kernel() {
  return OutsideCounter::software(PERF_COUNT_SW_DUMMY, OutsideCounter::kUserAndKernel).is_open();
}

inline bool has_pmu() {
  return OutsideCounter::instructions().is_open();
}

// The scheduler's own count for this thread, which needs no permission.
inline int64_t scheduler_switches() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw + usage.ru_nivcsw;
}

}  // namespace support

#endif
