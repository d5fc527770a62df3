#include "stat/chaperone.h"

namespace tare::cli::totals {

Chaperone::Chaperone()
    : set_("task-clock",
           {0, TARE_WITH_CHILDREN | TARE_ALLOW_MISSING, TARE_SCOPE_INHERIT, 0, nullptr}) {
  check(tare_start(set_.get()));
}

void Chaperone::mark_if_escaped(std::vector<Reading> &readings, const Plan &plan) const {
  tare_detail time{};
  check(tare_lap(set_.get(), &time, sizeof time));
  if (time.error || time.status != TARE_NOT_COUNTED) return;
  for (size_t event = 0; event < readings.size(); event++) {
    if (!plan.events[event].follows_tasks) continue;
    for (Count &count : readings[event]) {
      if (count.amount) count = not_counted(time.cause, count.core_type);
    }
  }
}

}  // namespace tare::cli::totals
