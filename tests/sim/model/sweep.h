// Interrupts the same call again and again, one instruction later each time.
//
//   for (Sweep sweep; !sweep.done();) {
//     ...set up the same state...
//     sweep.interrupt(call, set, values, action);
//   }
#pragma once

#include <optional>
#include <set>

#include "model/cpu.h"

namespace sim {

class Sweep {
 public:
  // Whether the boundary after the call's last instruction has had its turn.
  bool done() const { return done_; }
  size_t boundaries_visited() const { return next_; }

  // Makes the call with `action` at the next boundary, and gives its result. If the call took
  // another path than before and missed the boundary, it gives nothing and the sweep starts over.
  std::optional<int> interrupt(Call call, tare_set *set, int64_t *values,
                               const std::function<void()> &action);

 private:
  size_t next_ = 0;
  bool done_ = false;
  // Stepping from the start each time would take the square of the call's length. So each call
  // runs freely up to the last instruction that was met for the first time.
  std::set<const uint8_t *> met_;
  Boundary shortcut_;
};

}  // namespace sim
