#pragma once

#include <cstdint>

namespace tare::cli::doctor {

constexpr int64_t loop_turns = 500'000;
constexpr int64_t loop_instructions = 2 * loop_turns;

#if defined(__x86_64__) || defined(__aarch64__)
constexpr bool has_known_loop = true;
#else
constexpr bool has_known_loop = false;
#endif

inline void run_known_loop() {
  [[maybe_unused]] int64_t left = loop_turns;
#if defined(__x86_64__)
  asm volatile("1: dec %0\n jnz 1b" : "+r"(left) : : "cc", "memory");
#elif defined(__aarch64__)
  asm volatile("1: subs %0, %0, #1\n b.ne 1b" : "+r"(left) : : "cc", "memory");
#endif
}

}  // namespace tare::cli::doctor
