// What a thread's counters add to a context switch.
#pragma once

#include <optional>
#include <vector>

#include "cost/setup.h"

namespace tare::cli::cost {

struct SwitchCost {
  size_t counters;
  const char *state;  // "none", "running", "parked" or "disabled"
  Timings timings;    // of a round trip: the thread is switched out once, and in once
  std::optional<double> added_ns, added_percent;
};

std::vector<SwitchCost> time_switches(const Setup &setup);

}  // namespace tare::cli::cost
