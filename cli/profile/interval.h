#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace tare::cli::profile {

// Nanoseconds on the recording's clock.
struct Interval {
  uint64_t start;
  uint64_t end;

  uint64_t length() const { return end - start; }
};

// Leaves the list in order and disjoint.
inline void merge_overlaps(std::vector<Interval> &list) {
  std::sort(list.begin(), list.end(),
            [](const Interval &a, const Interval &b) { return a.start < b.start; });
  std::vector<Interval> merged;
  for (const Interval &next : list) {
    if (merged.empty() || next.start > merged.back().end)
      merged.push_back({next.start, next.start});
    merged.back().end = std::max(merged.back().end, next.end);
  }
  list.swap(merged);
}

// Calls visit(item, its part within `bounds`) for a list that is in order and disjoint.
template <typename Item, typename Visit>
void for_each_within(const std::vector<Item> &list, Interval bounds, Visit visit) {
  auto item = std::partition_point(list.begin(), list.end(),
                                   [&](const Item &each) { return each.end < bounds.start; });
  for (; item != list.end() && item->start <= bounds.end; ++item) {
    visit(*item, Interval{std::max(item->start, bounds.start), std::min(item->end, bounds.end)});
  }
}

inline bool any_within(const std::vector<Interval> &list, Interval bounds) {
  bool found = false;
  for_each_within(list, bounds, [&](const Interval &, Interval) { found = true; });
  return found;
}

}  // namespace tare::cli::profile
