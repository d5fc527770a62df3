// The main experiment: each operation in a loop, on each path.
#pragma once

#include <optional>
#include <vector>

#include "cost/setting.h"

namespace tare::cli::cost {

struct CallCost {
  std::string operation;
  Subject subject;
  Timings timings;
  // On the user path: the syscall path's median over this one's, and the other library's.
  std::optional<double> speedup, speedup_over_papi;
};

std::vector<CallCost> time_calls(const Setting &setting);

}  // namespace tare::cli::cost
