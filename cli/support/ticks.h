// The CPU's constant clock.
#pragma once

#include <cstdint>

#include "support/clock.h"

namespace tare::cli {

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
  return static_cast<uint64_t>(now_ns(CLOCK_MONOTONIC));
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

}  // namespace tare::cli
