// Why some reads are slow.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cost/setup.h"

namespace tare::cli::cost {

// What happened to the thread and its set over a short run of reads.
struct Disturbances {
  uint64_t page_faults, switches, refreshes, retries, fallbacks;
  std::optional<uint64_t> interrupts;  // of its CPU, if the kernel shows them
};

inline constexpr const char *causes[] = {"page fault", "switch", "retry", "interrupt", "unknown"};

struct SlowCall {
  size_t number;
  double ns;
  const char *cause;  // the first of `causes` for which there is evidence
  Disturbances evidence;
  std::string planted;  // "page fault", "sleep" or empty. The cause is found without it
};

struct Outliers {
  Subject subject;
  std::string missing;
  size_t reads = 0;
  double median_ns = 0, threshold_ns = 0;  // both with the timer's cost
  uint64_t refreshes = 0, retries = 0, fallbacks = 0;
  // The share of runs that had an interrupt but no slow call. It tells how often an interrupt is
  // blamed by chance.
  std::optional<double> chance_of_interrupt = {};
  std::vector<SlowCall> calls = {};
};

std::vector<Outliers> find_outliers(const Setup &setup);

}  // namespace tare::cli::cost
