#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stat/plan.h"
#include "support/counter_set.h"

namespace tare::cli::totals {

// Wide enough for any 64-bit count, where a double is not.
using Amount = long double;

struct Count {
  std::string core_type;  // empty for the whole
  std::optional<Amount> amount;
  bool is_supported = true;
  uint64_t running_ns = 0;
  double coverage = 0;
  std::string cause;  // why it is not exact
};

// One event's whole count, then any parts by type of core.
using Reading = std::vector<Count>;

// A pass's events, open on the CPUs or on each of `pids`. Readings are summed over processes.
class Counters {
 public:
  Counters(const Pass &pass, tare_options options, const std::vector<int> &pids);

  // Throws the first cause if no event is open.
  void require_some_event() const;

  void start();
  // The counts since the start or the last lap.
  std::vector<Reading> lap();
  std::vector<Reading> stop(bool per_core_type);

 private:
  std::vector<CounterSet> sets_;
  size_t event_count_;
};

}  // namespace tare::cli::totals
