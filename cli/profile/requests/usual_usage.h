// What a thread usually uses for each request. A slow request has a reading only at its end, and
// the reading before may be many requests earlier. This estimates what the thread used in between.
#pragma once

#include <cstdint>
#include <optional>

#include "profile/load/capture.h"
#include "profile/requests/bounds.h"

namespace tare::cli::profile {

// The requests that a thread handled in a stretch of time.
struct RequestActivity {
  double requests = 0;    // that began in it
  double gaps = 0;        // between two requests, that ended in it
  double longest_ns = 0;  // between two edges
};

RequestActivity activity_in(const Thread &thread, Interval bounds);

// Whether both can be readings of one thread.
bool can_follow(const UsageReading &earlier, const UsageReading &later);

// A server often blocks between two requests, or is preempted by the client that it has just
// answered. This holds how many switches such a gap usually has. If the gaps explain all the
// switches of a stretch, they are no evidence about the request itself.
struct SwitchPattern {
  Bounds per_gap;

  bool explains(double switches, const RequestActivity &activity) const {
    return switches > per_gap.least * activity.gaps - 0.5 &&
           switches < per_gap.most * activity.gaps + 0.5;
  }
};

struct UsualUsage {
  Bounds cpu_ns, faults;  // from one request's begin to the next, in most stretches
  std::optional<SwitchPattern> waits, preemptions;
};

// Nothing if the thread took too few readings.
std::optional<UsualUsage> usual_usage_of(const Capture &capture, const Thread &thread);

// The CPU time that a thread uses before its first request, at the 95th percentile. Nothing if too
// few threads show it.
std::optional<double> usual_start_ns(const Capture &capture);

}  // namespace tare::cli::profile
