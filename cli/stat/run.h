#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "stat/counters.h"
#include "stat/plan.h"
#include "stat/request.h"
#include "support/child.h"

namespace tare::cli::totals {

// What was counted over a whole run, or over one interval of it.
struct Span {
  std::vector<Reading> readings;
  double seconds;
  double ends_at;               // in seconds from the start of the run
  std::optional<ChildEnd> end;  // if the command ended with it
};

// Counts one pass until the command or the processes end, or tare is interrupted. Returns the last
// span; with -I the earlier ones go to `on_interval`.
Span run_pass(const Request &request, const Plan &plan, const Pass &pass, Supervisor &supervisor,
              const std::function<void(const Span &)> &on_interval);

}  // namespace tare::cli::totals
