// The cause of a slow request, as far as its usage readings can tell.
#pragma once

#include <optional>

#include "profile/requests/cause.h"
#include "profile/requests/usual.h"

namespace tare::cli::profile {

struct Verdict {
  Cause cause;
  const char *doubt;
};

// `wait_per_work` is how long its threads are usually preempted for each nanosecond that they run.
Verdict cause_by_usage(const Evidence &evidence, const UsualRequest &usual, double wait_per_work);

// How the latency divides, if the readings give each part to within a tenth of the latency.
std::optional<Times> times_by_usage(const Evidence &evidence);

}  // namespace tare::cli::profile
