// What a thread usually uses for each request. A slow request has a reading only at its end, and
// the reading before may be many requests earlier. This estimates what the thread used in between.
#pragma once

#include <cstdint>
#include <optional>

#include "profile/load/capture.h"
#include "profile/requests/bounds.h"

namespace tare::cli::profile {

// What a thread's edges show of a stretch of its time.
struct Steps {
  double requests = 0;    // that began in it
  double gaps = 0;        // between two requests, that ended in it
  double longest_ns = 0;  // between two edges
};

Steps steps_in(const Thread &thread, Interval bounds);

// Whether both can be readings of one thread.
bool can_follow(const UsageReading &earlier, const UsageReading &later);

// A server may block between any two requests, or be preempted by the client that it answers. So a
// number of switches that matches the gaps between requests says nothing about the request itself.
struct SwitchPattern {
  Bounds per_gap;

  bool explains(double switches, const Steps &steps) const {
    return switches > per_gap.least * steps.gaps - 0.5 &&
           switches < per_gap.most * steps.gaps + 0.5;
  }
};

struct UsualUsage {
  Bounds cpu_ns, faults;  // from one request's begin to the next, in most stretches
  std::optional<SwitchPattern> waits, preemptions;
};

// Nothing if the thread took too few readings.
std::optional<UsualUsage> usual_usage_of(const Capture &capture, const Thread &thread);

// The most CPU time that nearly all threads use before their first request, if many have told.
std::optional<double> usual_start_ns(const Capture &capture);

}  // namespace tare::cli::profile
