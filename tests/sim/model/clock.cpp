#include "model/clock.h"

#include <ctime>

namespace sim {
namespace {

constexpr int kTscShift = 30;

uint64_t tsc() {
  __builtin_ia32_lfence();
  return __builtin_ia32_rdtsc();
}

uint64_t monotonic_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  return now.tv_sec * uint64_t{1'000'000'000} + now.tv_nsec;
}

// The TSC and the time at one instant. A pair that a preemption may have split is taken again.
struct Instant {
  uint64_t ticks;
  uint64_t ns;

  Instant() {
    do {
      ticks = tsc();
      ns = monotonic_ns();
    } while (tsc() - ticks > 100'000);
  }
};

uint32_t measure_tsc_multiplier() {
  const Instant first;
  const timespec pause{0, 20'000'000};
  nanosleep(&pause, nullptr);
  const Instant last;
  return static_cast<uint32_t>((__uint128_t{last.ns - first.ns} << kTscShift) /
                               (last.ticks - first.ticks));
}

uint32_t tsc_multiplier() {
  static const uint32_t multiplier = measure_tsc_multiplier();
  return multiplier;
}

}  // namespace

Clock::Clock(bool user_time) : tsc_multiplier_(user_time ? tsc_multiplier() : 0), now_(real_ns()) {}

uint64_t Clock::real_ns() const {
  if (tsc_multiplier_ == 0) return monotonic_ns();
  return static_cast<uint64_t>(__uint128_t{tsc()} * tsc_multiplier_ >> kTscShift);
}

uint64_t Clock::advance() {
  const uint64_t before = now_;
  now_ = real_ns();
  return now_ - before;
}

void Clock::describe(perf_event_mmap_page &page) const {
  if (tsc_multiplier_ == 0) return;
  page.cap_user_time = 1;
  page.time_mult = tsc_multiplier_;
  page.time_shift = kTscShift;
  page.time_offset = -now_;
}

}  // namespace sim
