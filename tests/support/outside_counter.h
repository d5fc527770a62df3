// Counters opened straight from the kernel, to check the library against.
#ifndef TARE_TESTS_OUTSIDE_COUNTER_H
#define TARE_TESTS_OUTSIDE_COUNTER_H

#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace support {

// Counts the calling thread from its construction.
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
    fd_ = static_cast<int>(syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
  }
  OutsideCounter(const OutsideCounter &) = delete;
  OutsideCounter &operator=(const OutsideCounter &) = delete;
  ~OutsideCounter() {
    if (is_open()) close(fd_);
  }

  static OutsideCounter instructions(Mode mode = kUser) {
    return {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, mode};
  }
  static OutsideCounter software(uint64_t config, Mode mode = kUser) {
    return {PERF_TYPE_SOFTWARE, config, mode};
  }

  bool is_open() const { return fd_ >= 0; }
  int fd() const { return fd_; }

  // -1 if it is not open, or is pinned and got no counter.
  int64_t count() const {
    int64_t value = 0;
    return read(fd_, &value, sizeof value) == sizeof value ? value : -1;
  }

 private:
  int fd_;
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
