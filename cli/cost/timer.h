// The clock by which calls are timed, and what is known of its own cost and coarseness.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>

namespace tare::cli::cost {

// Waits for earlier instructions and holds back later ones, so a timing holds the whole of a call.
[[gnu::always_inline]] inline uint64_t ticks() {
#if defined(__x86_64__)
  uint64_t low = 0, high = 0;
  asm volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
  return high << 32 | low;
#elif defined(__aarch64__)
  uint64_t count = 0;
  asm volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(count) : : "memory");
  return count;
#else
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
#endif
}

// The same clock as a program would read it for a timestamp.
[[gnu::always_inline]] inline uint64_t unordered_ticks() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
  uint64_t count = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(count));
  return count;
#else
  return ticks();
#endif
}

inline void spin(size_t turns) {
  for (size_t i = 0; i < turns; i++) asm volatile("");
}

// Makes successive timings begin at every phase of a coarse timer's step.
inline void dither(size_t timing) {
  spin(timing % 61);
}

struct Timer {
  const char *name;
  double ns_per_tick;
  // The ticks by which it advances at once. Many clocks count finely but move only every 10 ns.
  double step;
  // The ticks in a timing of nothing.
  double least_cost;
  double mean_cost;

  // Only the timer's least cost is taken out, so that any error makes a call look dearer.
  double net_ns(uint64_t timing, size_t timer_reads = 1) const {
    const double net = static_cast<double>(timing) - least_cost * static_cast<double>(timer_reads);
    return net > 0 ? net * ns_per_tick : 0;
  }
};

Timer calibrate_timer();

}  // namespace tare::cli::cost
