// The calls that are timed.
#pragma once

#include <tare/tare.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace tare::cli::cost {

struct Operation {
  const char *name;
  // Fills `timings` with the ticks that `batch` calls took, each time. The set is stopped before
  // and after. Throws if a call fails.
  void (*time)(tare_set *set, size_t batch, uint64_t *timings, size_t count);
  // Whether its user-mode form needs a stopped set to stay parked.
  bool needs_parking;
};

const std::vector<Operation> &operations();

}  // namespace tare::cli::cost
