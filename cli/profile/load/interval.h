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

// How much of `bounds` the list covers.
inline uint64_t length_within(const std::vector<Interval> &list, Interval bounds) {
  uint64_t length = 0;
  for_each_within(list, bounds, [&](const Interval &, Interval part) { length += part.length(); });
  return length;
}

// Keeps the order of items with the same time.
template <typename Timed>
void sort_by_time(std::vector<Timed> &list) {
  const auto earlier = [](const Timed &a, const Timed &b) { return a.time < b.time; };
  if (!std::is_sorted(list.begin(), list.end(), earlier)) {
    std::stable_sort(list.begin(), list.end(), earlier);
  }
}

// In a list that is in order of time, the first item at `time` or later.
template <typename Timed>
auto first_from(const std::vector<Timed> &list, uint64_t time) {
  return std::partition_point(list.begin(), list.end(),
                              [&](const Timed &each) { return each.time < time; });
}

}  // namespace tare::cli::profile
