// How much a thread has to wait for a CPU, for each nanosecond that it gets one.
#pragma once

#include <cstdint>
#include <vector>

#include "profile/requests/requests.h"

namespace tare::cli::profile {

class Contention {
 public:
  Contention(const Capture &capture, const Requests &requests);

  // How long `cpu_ns` of work was usually preempted in the request's threads, in the second before
  // the request and the second after it.
  double usual_wait(const Request &request, double cpu_ns) const;

 private:
  struct Away {
    uint64_t in_all = 0, preempted = 0;
  };
  struct History {
    Interval seen{UINT64_MAX, 0};
    std::vector<Away> before;  // each time off the CPU, and last the sum of all
  };

  Away away_until(Index thread, uint64_t time) const;

  const Capture &capture_;
  std::vector<History> histories_;  // by thread
};

}  // namespace tare::cli::profile
