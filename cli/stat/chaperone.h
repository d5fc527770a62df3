#pragma once

#include <vector>

#include "stat/counters.h"
#include "stat/plan.h"
#include "support/counter_set.h"

namespace tare::cli::totals {

// Notices that the command ran a privileged program, which the kernel lets nobody count.
//
// The library finds that out from the CPU time of a process's own children. So this is a set on
// tare itself, and must be made before the command's process.
class Chaperone {
 public:
  Chaperone();

  // Takes the counts away if that has come to light since the last call.
  void mark_if_escaped(std::vector<Reading> &readings, const Plan &plan) const;

 private:
  CounterSet set_;
};

}  // namespace tare::cli::totals
