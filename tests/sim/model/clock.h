// The simulated kernel's clock. It runs in real time, because the library extrapolates a page's
// times with the real TSC or the real vDSO clock.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>

namespace sim {

class Clock {
 public:
  explicit Clock(bool user_time);

  // Moves to the present, and returns the nanoseconds that have passed.
  uint64_t advance();
  // Tells a page how to turn the TSC into the time since the last advance(), if users may.
  void describe(perf_event_mmap_page &page) const;

 private:
  uint64_t real_ns() const;

  uint32_t tsc_multiplier_;  // 0 without cap_user_time
  uint64_t now_;
};

}  // namespace sim
