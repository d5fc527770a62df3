// How busy the CPUs were: how long a thread was preempted, for each nanosecond that it ran.
#pragma once

#include <cstdint>
#include <vector>

#include "profile/requests/requests.h"

namespace tare::cli::profile {

class Contention {
 public:
  Contention(const Capture &capture, const Requests &requests);

  // The preemption to expect during `cpu_ns` of work. It is estimated from the request's threads,
  // in the second before the request and the second after it.
  double usual_wait(const Request &request, double cpu_ns) const;

 private:
  struct OffCpuSum {
    uint64_t in_all = 0, preempted = 0;
  };
  struct History {
    Interval seen{UINT64_MAX, 0};
    // Running totals: one before each of the thread's times off the CPU, and one after the last.
    std::vector<OffCpuSum> before;
  };

  OffCpuSum off_cpu_until(Index thread, uint64_t time) const;

  const Capture &capture_;
  std::vector<History> histories_;  // by thread
};

}  // namespace tare::cli::profile
