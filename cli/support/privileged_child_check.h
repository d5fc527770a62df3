// Notices that a child ran a privileged program, at which the kernel silently stops counting.
#pragma once

#include <optional>
#include <string>

#include "support/counter_set.h"

namespace tare::cli {

// The library compares the time that a set counted with the CPU time of the caller's children.
// Only a parent learns that time. So make this in the process that starts and waits for the
// command, before it does so.
class PrivilegedChildCheck {
 public:
  PrivilegedChildCheck()
      : set_("task-clock",
             {0, TARE_WITH_CHILDREN | TARE_ALLOW_MISSING, TARE_SCOPE_INHERIT, 0, nullptr}) {
    check(tare_start(set_.get()));
  }

  // The cause, if a child that was waited for since the last call was not counted in full.
  std::optional<std::string> why_counts_are_short() const {
    tare_detail time{};
    check(tare_lap(set_.get(), &time, sizeof time));
    if (time.error || time.status != TARE_NOT_COUNTED) return std::nullopt;
    return time.cause;
  }

 private:
  CounterSet set_;
};

}  // namespace tare::cli
