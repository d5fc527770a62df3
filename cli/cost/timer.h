// The clock by which calls are timed, and what is known of its own cost and coarseness.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/ticks.h"

namespace tare::cli::cost {

inline void spin(size_t turns) {
  for (size_t i = 0; i < turns; i++) asm volatile("");
}

// Makes successive timings begin at every phase of a coarse timer's step.
inline void dither(size_t timing) {
  spin(timing % 61);
}

struct Timer {
  const char *name;
  double ns_per_tick;
  // The ticks by which it advances at once. Many clocks count finely but move only every 10 ns.
  double step;
  // The ticks between two readings of the timer with nothing in between.
  double least_cost;
  double mean_cost;

  // Only the timer's least cost is taken out, so that any error makes a call look dearer.
  double net_ns(uint64_t timing, size_t timer_reads = 1) const {
    const double net = static_cast<double>(timing) - least_cost * static_cast<double>(timer_reads);
    return net > 0 ? net * ns_per_tick : 0;
  }
};

Timer calibrate_timer();

}  // namespace tare::cli::cost
