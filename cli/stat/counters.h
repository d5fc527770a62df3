#pragma once

#include <cstdint>
#include <functional>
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
  int64_t unscaled = 0;
  uint64_t enabled_ns = 0;
};

// One event's whole count, then any parts by type of core. Empty if it was not sought.
using Reading = std::vector<Count>;

// For each place of the plan, a reading of each event.
using Readings = std::vector<std::vector<Reading>>;

inline Count not_counted(std::string cause, std::string core_type = "") {
  return {std::move(core_type), {}, true, 0, 0, std::move(cause), 0, 0};
}

// A pass's events, open at each place. A place's readings are summed over its tasks.
class Counters {
 public:
  // `command` is the process to count at a place that has no tasks and is not of CPUs.
  Counters(const Plan &plan, const Pass &pass, bool by_thread, int command);

  // Throws the first cause if some task or CPUs have no event open. Of threads, one will do.
  void require_some_event() const;

  // Neither forgets what has been counted.
  void switch_on();
  void switch_off();

  // The counts since the last lap.
  Readings lap();
  Readings finish(bool per_core_type);

 private:
  struct Part {
    CounterSet set;
    const EventList *event_list;
    size_t place;
    int task;
  };

  void open(const EventList &event_list, size_t place, int task);
  Readings collect(const std::function<std::vector<tare_detail>(const CounterSet &)> &read,
                   bool per_core_type);

  const Plan &plan_;
  const bool by_thread_;
  std::vector<Part> parts_;
  bool is_on_ = false;
  bool has_been_on_ = false;  // since the last lap
};

}  // namespace tare::cli::totals
