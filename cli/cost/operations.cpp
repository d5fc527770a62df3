#include "cost/operations.h"

#include <array>

#include "cost/timer.h"
#include "support/counter_set.h"

namespace tare::cli::cost {
namespace {

using Call = int (*)(tare_set *, int64_t *);

// Failures are negative, so one sign bit gathers them all without a branch in the timed loop.
template <Call call>
void time_calls(tare_set *set, size_t batch, uint64_t *timings, size_t count) {
  std::array<int64_t, TARE_MAX_EVENTS> values{};
  int results = 0;
  for (size_t i = 0; i < count; i++) {
    const uint64_t before = ticks();
    for (size_t left = batch; left > 0; left--) results |= call(set, values.data());
    timings[i] = ticks() - before;
  }
  check(results);
}

template <Call call>
void time_while_running(tare_set *set, size_t batch, uint64_t *timings, size_t count) {
  check(tare_start(set));
  time_calls<call>(set, batch, timings, count);
  check(tare_stop(set, nullptr));
}

[[gnu::always_inline]] inline int read(tare_set *set, int64_t *values) {
  return tare_read(set, values);
}

int reset(tare_set *set, int64_t * /*values*/) {
  return tare_reset(set);
}

int start_and_stop(tare_set *set, int64_t *values) {
  const int started = tare_start(set);
  return started < 0 ? started : tare_stop(set, values);
}

}  // namespace

const std::vector<Operation> &operations() {
  static const std::vector<Operation> all = {
      {"read", time_while_running<read>, false},
      {"reset", time_while_running<reset>, false},
      {"accumulate", time_while_running<tare_accumulate>, false},
      {"start+stop", time_calls<start_and_stop>, true},
  };
  return all;
}

}  // namespace tare::cli::cost
