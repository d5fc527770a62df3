// Ranges of addresses that do not overlap, of which a later one replaces what it covers.
#pragma once

#include <cstdint>
#include <map>

namespace tare::cli::profile {

// `Range` has a member `end`, and must mean the same when either of its ends is cut off.
template <typename Range>
class AddressSpace {
 public:
  using Ranges = std::map<uint64_t, Range>;  // by start

  // `replaced` is given the start and the range of each part that goes.
  template <typename Visit>
  void put(uint64_t start, Range range, Visit replaced) {
    if (range.end <= start) return;
    for (const uint64_t edge : {start, range.end}) {
      auto cut = ranges_.lower_bound(edge);
      if (cut == ranges_.begin() || (--cut)->second.end <= edge) continue;
      ranges_.emplace(edge, cut->second);
      cut->second.end = edge;
    }
    auto old = ranges_.lower_bound(start);
    for (; old != ranges_.end() && old->first < range.end; old = ranges_.erase(old))
      replaced(old->first, old->second);
    ranges_.emplace_hint(old, start, std::move(range));
  }
  void put(uint64_t start, Range range) {
    put(start, std::move(range), [](uint64_t, const Range &) {});
  }

  typename Ranges::value_type *find(uint64_t address) { return find_in(ranges_, address); }
  const Range *at(uint64_t address) const {
    const auto *found = find_in(ranges_, address);
    return found ? &found->second : nullptr;
  }

  size_t size() const { return ranges_.size(); }
  Ranges &ranges() { return ranges_; }

 private:
  template <typename Map>
  static auto *find_in(Map &ranges, uint64_t address) {
    auto range = ranges.upper_bound(address);
    return range == ranges.begin() || (--range)->second.end <= address ? nullptr : &*range;
  }

  Ranges ranges_;
};

}  // namespace tare::cli::profile
