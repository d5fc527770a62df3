// The main experiment: each operation in a loop, on each path.
#pragma once

#include <optional>
#include <vector>

#include "cost/setup.h"

namespace tare::cli::cost {

struct CallCost {
  std::string operation;
  Subject subject;
  Timings timings;
  // Only on the user path: how many times faster it is than the syscall path, and than libpapi.
  std::optional<double> speedup, speedup_over_papi;
};

std::vector<CallCost> time_calls(const Setup &setup);

}  // namespace tare::cli::cost
