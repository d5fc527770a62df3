#include "doctor/validation/kernel_check.h"

#include <algorithm>
#include <cmath>

#include "support/counter_set.h"
#include "support/ticks.h"

namespace tare::cli::validation {
namespace {

constexpr size_t repeats = 5;
constexpr int most_attempts = 3;

struct Reading {
  int64_t count, ticks;
};

// The set is pinned, so it is never scaled: it has its counters all the time, or gives no count.
std::optional<Reading> run(tare_set *set, const Kernel &kernel, Walk &walk, uint64_t turns) {
  if (kernel.evict) {
    Walk same = walk;
    kernel.evict(turns, same);
  }
  int64_t count = 0;
  check(tare_start(set));
  const uint64_t began = ticks();
  kernel.loop(turns, walk);
  const uint64_t ended = ticks();
  if (check(tare_stop(set, &count)) & TARE_SOME_NOT_COUNTED) return {};
  return Reading{count, static_cast<int64_t>(ended - began)};
}

// Runs the loop at two lengths and subtracts. That cancels the cost of starting, stopping and
// entering the loop.
std::vector<Reading> differences(tare_set *set, const Kernel &kernel, Walk &walk) {
  run(set, kernel, walk, std::max(kernel.warming_turns, kernel.turns));
  std::vector<Reading> found;
  for (size_t tries = 0; tries < 2 * repeats && found.size() < repeats; tries++) {
    const std::optional<Reading> once = run(set, kernel, walk, kernel.turns);
    const std::optional<Reading> twice = run(set, kernel, walk, 2 * kernel.turns);
    if (once && twice) found.push_back({twice->count - once->count, twice->ticks - once->ticks});
  }
  return found;
}

int64_t median(const std::vector<Reading> &readings, int64_t Reading::*part) {
  std::vector<int64_t> values;
  values.reserve(readings.size());
  for (const Reading &reading : readings) values.push_back(reading.*part);
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

void set_limits(Check &result, const Answer &answer, double units) {
  const Tolerance &tolerance = answer.tolerance;
  const double slack = tolerance.slack * answer.work;
  const bool has_margin_below = answer.least > 0 && tolerance.low < 1;
  if (answer.expected) result.expected = std::llround(*answer.expected * units);
  result.least = std::llround(
      (has_margin_below ? tolerance.low * answer.least : answer.least - slack) * units);
  result.most = std::llround((tolerance.high * answer.most + slack) * units);
}

}  // namespace

Check check_kernel(tare_set *set, const Kernel &kernel, const Answer &answer) {
  Check result{kernel.name, answer.tolerance.name};
  set_limits(result, answer, static_cast<double>(kernel.turns));
  Walk *walk = *kernel.obstacle ? nullptr : kernel.arena->walk();
  if (!walk) {
    result.reason = *kernel.obstacle ? kernel.obstacle : "the kernel's memory could not be mapped";
    return result;
  }
  // Other programs can disturb most repeats of one attempt, but a wrong counter is wrong in every
  // attempt.
  while (result.verdict != Verdict::passed && result.attempts < most_attempts) {
    result.attempts++;
    const std::vector<Reading> readings = differences(set, kernel, *walk);
    if (readings.size() < repeats) continue;
    if (answer.is_per_tick) {
      set_limits(result, answer, static_cast<double>(median(readings, &Reading::ticks)));
    }
    result.repeats.clear();
    for (const Reading &reading : readings) result.repeats.push_back(reading.count);
    const int64_t counted = median(readings, &Reading::count);
    result.counted = counted;
    const bool is_within = result.least <= counted && counted <= result.most;
    result.verdict = is_within ? Verdict::passed : Verdict::failed;
    // No disturbance explains a count that stays at zero.
    if (std::count(result.repeats.begin(), result.repeats.end(), 0) == repeats) return result;
  }
  if (!result.counted) {
    result.reason = "other events held the counters";
  } else if (result.verdict == Verdict::failed && *answer.doubt) {
    result.verdict = Verdict::not_checked;
    result.reason = answer.doubt;
  }
  return result;
}

}  // namespace tare::cli::validation
