#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "stat/control.h"
#include "stat/counters.h"
#include "stat/plan.h"
#include "stat/request.h"
#include "support/child.h"

namespace tare::cli::totals {

// What was counted over a whole run, or over one interval of it.
struct IntervalCounts {
  Readings readings;
  double seconds;
  double ends_at;               // in seconds from the start of the run
  std::optional<ChildEnd> end;  // if the command ended with it
};

// Counts one pass until the command or the tasks end, the time is up, or tare is interrupted. The
// counts go to `on_interval`: once, or with -I for each interval. Returns how the command ended.
std::optional<ChildEnd> run_pass(const Request &request, const Plan &plan, const Pass &pass,
                                 Supervisor &supervisor, Control &control,
                                 const std::function<void(const IntervalCounts &)> &on_interval);

}  // namespace tare::cli::totals
