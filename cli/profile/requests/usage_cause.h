// The cause of a slow request as far as bounds on its parts decide it.
#pragma once

#include <optional>

#include "profile/requests/cause.h"
#include "profile/requests/usual.h"

namespace tare::cli::profile {

struct Verdict {
  Cause cause;
  const char *doubt;
};

// `wait_per_work` is the preemption that a nanosecond of work usually meets in its threads.
Verdict cause_by_usage(const Evidence &evidence, const Usual &usual, double wait_per_work);

// The parts that the bounds give, if they are within a tenth of the latency.
std::optional<Times> times_by_usage(const Evidence &evidence);

}  // namespace tare::cli::profile
