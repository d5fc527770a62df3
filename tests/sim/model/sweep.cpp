#include "model/sweep.h"

namespace sim {

std::optional<int> Sweep::interrupt(Call call, tare_set *set, int64_t *values,
                                    const std::function<void()> &action) {
  std::optional<Boundary> reached;
  const auto visit = [&](Boundary at) {
    if (at.number < next_) return true;
    reached = at;
    action();
    return false;
  };
  const int result = step_through(call, set, values, visit, shortcut_);
  if (!reached) {
    *this = {};
    return std::nullopt;
  }
  ++next_;
  done_ = reached->is_last();
  if (met_.insert(reached->next).second && reached->is_in_program()) shortcut_ = *reached;
  return result;
}

}  // namespace sim
