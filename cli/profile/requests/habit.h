// What a thread usually uses between two of its readings, which fills in for the time from a
// baseline to a slow request.
#pragma once

#include <cstdint>
#include <optional>

#include "profile/load/capture.h"
#include "profile/requests/bounds.h"

namespace tare::cli::profile {

// What a thread's edges show of a stretch of its time.
struct Steps {
  double requests = 0;    // that began in it
  double rests = 0;       // between two requests, that ended in it
  double longest_ns = 0;  // between two edges
};

Steps steps_in(const Thread &thread, Interval bounds);

// Whether both can be readings of one thread.
bool can_follow(const UsageReading &earlier, const UsageReading &later);

// A server may block between any two requests, or be preempted by the client that it answers. Just
// so many switches of that kind then say nothing of a request.
struct Routine {
  Bounds a_rest;

  bool explains(double switches, const Steps &steps) const {
    return switches > a_rest.least * steps.rests - 0.5 &&
           switches < a_rest.most * steps.rests + 0.5;
  }
};

struct Habit {
  Bounds cpu_ns, faults;  // from one request's begin to the next, in most stretches
  std::optional<Routine> waits, preemptions;
};

// Nothing if the thread took too few readings.
std::optional<Habit> habit_of(const Capture &capture, const Thread &thread);

// The most CPU time that nearly all threads use before their first request, if many have told.
std::optional<double> usual_start_ns(const Capture &capture);

}  // namespace tare::cli::profile
