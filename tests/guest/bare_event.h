// An event and its mapping, straight from the kernel.
#ifndef TARE_TESTS_BARE_EVENT_H
#define TARE_TESTS_BARE_EVENT_H

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>

namespace support {

inline perf_event_attr user_mode_event(uint64_t config, uint64_t pmu = 0) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.config = pmu << 32 | config;
  attr.exclude_kernel = 1;
  return attr;
}

// For the calling thread. `page` is null if the kernel refused either.
class BareEvent {
 public:
  explicit BareEvent(perf_event_attr attr, size_t ring_pages = 0)
      : fd(static_cast<int>(syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC))),
        size_((1 + ring_pages) * getpagesize()) {
    void *mapping = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (mapping != MAP_FAILED) page = static_cast<perf_event_mmap_page *>(mapping);
  }
  BareEvent(const BareEvent &) = delete;
  BareEvent &operator=(const BareEvent &) = delete;
  ~BareEvent() {
    if (page != nullptr) munmap(page, size_);
    if (fd >= 0) close(fd);
  }

  const int fd;
  perf_event_mmap_page *page = nullptr;

 private:
  size_t size_;
};

// Whether a page lets the thread work out how old its times are. In a KVM guest on x86 it does not.
inline bool pages_have_a_clock() {
  const BareEvent event(user_mode_event(PERF_COUNT_HW_INSTRUCTIONS));
  return event.page != nullptr && event.page->cap_user_time;
}

}  // namespace support

#endif
