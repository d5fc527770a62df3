#include "cost/timer.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <vector>

#include "support/errors.h"
#include "support/statistics.h"

namespace tare::cli::cost {
namespace {

#if defined(__x86_64__)
constexpr const char *timer_name = "rdtsc";
#elif defined(__aarch64__)
constexpr const char *timer_name = "cntvct_el0";
#else
constexpr const char *timer_name = "clock_gettime";
#endif

constexpr size_t timing_count = 4096;

struct Instant {
  uint64_t ticks;
  std::chrono::steady_clock::time_point time;
};

// Reads both clocks together. The tightest of several tries was not interrupted.
Instant now() {
  Instant best{};
  uint64_t least = UINT64_MAX;
  for (int i = 0; i < 16; i++) {
    const uint64_t before = ticks();
    const auto time = std::chrono::steady_clock::now();
    const uint64_t spent = ticks() - before;
    if (spent < least) {
      least = spent;
      best = {before + spent / 2, time};
    }
  }
  return best;
}

// Times ever longer loops. Their durations fill a range without gaps unless the timer moves in
// steps. Only the middle half is looked at, where interruptions do not reach.
uint64_t find_step() {
  std::vector<uint64_t> durations(timing_count);
  for (size_t longest = 512; longest <= 1 << 18; longest *= 8) {
    for (size_t i = 0; i < timing_count; i++) {
      const uint64_t before = ticks();
      spin(i * longest / timing_count);
      durations[i] = ticks() - before;
    }
    std::sort(durations.begin(), durations.end());
    uint64_t widest_gap = 0;
    for (size_t i = timing_count / 4; i < timing_count * 3 / 4; i++) {
      widest_gap = std::max(widest_gap, durations[i + 1] - durations[i]);
    }
    if (widest_gap > 0) return widest_gap;
  }
  throw Error(std::string("cannot time calls: the timer, ") + timer_name + ", hardly advances.");
}

std::vector<uint64_t> sorted_empty_timings() {
  std::vector<uint64_t> durations(timing_count);
  for (size_t i = 0; i < timing_count; i++) {
    dither(i);
    const uint64_t before = ticks();
    durations[i] = ticks() - before;
  }
  std::sort(durations.begin(), durations.end());
  return durations;
}

// Unlike a median, this resolves a cost that is less than a step.
double mean_without_outliers(const std::vector<uint64_t> &sorted) {
  const auto kept = static_cast<ptrdiff_t>(sorted.size() * 99 / 100);
  return std::accumulate(sorted.begin(), sorted.begin() + kept, 0.0) / static_cast<double>(kept);
}

}  // namespace

Timer calibrate_timer() {
  const Instant first = now();
  const uint64_t step = find_step();
  const std::vector<uint64_t> empty = sorted_empty_timings();
  const Instant last = now();
  const std::chrono::duration<double, std::nano> elapsed = last.time - first.time;
  return {timer_name, elapsed.count() / static_cast<double>(last.ticks - first.ticks),
          static_cast<double>(step), quantile(empty, 0), mean_without_outliers(empty)};
}

}  // namespace tare::cli::cost
