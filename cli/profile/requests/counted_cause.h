// What exact counts say of a request that ran for longer than usual: whether it did more work, or
// did the usual work slowly.
#pragma once

#include <optional>

#include "profile/requests/usage_cause.h"

namespace tare::cli::profile {

class CountedCause {
 public:
  CountedCause(const Capture &capture, const Requests &requests);

  // The extra time that its extra cycles stand for; 0 if that is not known.
  double extra_ns(const Evidence &evidence, const UsualRequest &usual) const;

  // For a request that ran `extra_ns` longer. Nothing if the counts have nothing to say.
  std::optional<Verdict> verdict(const Evidence &evidence, const UsualRequest &usual,
                                 double extra_ns) const;

 private:
  // A request's count, and the usual one.
  struct Pair {
    double own, usual;

    double rise() const { return own / usual - 1; }
  };

  static std::optional<Pair> pair_for(std::optional<size_t> event, const Evidence &evidence,
                                      const UsualRequest &usual);
  bool may_have_faulted(const Evidence &evidence, const UsualRequest &usual, double extra_ns) const;

  std::optional<size_t> instructions_, cycles_, faults_;
  bool covers_kernel_ = false;
  double ns_per_cycle_ = 1;
};

// The event by which work is measured, if one was counted.
std::optional<size_t> counted_instructions(const Capture &capture);

}  // namespace tare::cli::profile
