// The calls that are timed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "cost/libraries.h"
#include "cost/worker.h"

namespace tare::cli::cost {

enum class Call : uint8_t {
  read,
  read_stamped,
  reset,
  accumulate,
  start,
  stop,
  start_stop,
  start_read_stop,
  region,
  open
};

struct Operation {
  const char *name;
  Call call;
  // The call cannot be made twice in a row. So each is timed alone, and includes the timer's cost.
  bool timed_singly = false;
  size_t most_calls = SIZE_MAX;
};

inline constexpr Operation operations[] = {
    {"read", Call::read},
    {"read+timestamp", Call::read_stamped},
    {"reset", Call::reset},
    {"accumulate", Call::accumulate},
    {"start", Call::start, true},
    {"stop", Call::stop, true},
    {"start+stop", Call::start_stop},
    {"start+read+stop", Call::start_read_stop},
    {"region", Call::region},
    {"open+read", Call::open, true, 100},
};

// PAPI's high-level API keeps memory for every call.
constexpr size_t most_papi_regions = 10'000;

// It answers an Order with `count` timings. Each is the ticks that `batch` calls took.
std::unique_ptr<Benchmark> operation_benchmark(const Subject &subject, Call call);

}  // namespace tare::cli::cost
