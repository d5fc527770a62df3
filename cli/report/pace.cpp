#include "report/pace.h"

#include <algorithm>

namespace tare::cli::report {
namespace {

bool ends_later(const Stint &a, const Stint &b) {
  return a.span.end > b.span.end;
}

// Stints that overlap, directly or through others. A lane holds some that followed one another.
class Phase {
 public:
  bool overlaps(const Stint &stint) const { return stint.span.begin < end_; }

  // In the order of their beginnings.
  void add(Stint stint) {
    end_ = std::max(end_, stint.span.end);
    if (!lanes_.empty() && lanes_.front().span.end <= stint.span.begin) {
      stint.count += lanes_.front().count;
      stint.ns += lanes_.front().ns;
      std::pop_heap(lanes_.begin(), lanes_.end(), ends_later);
      lanes_.pop_back();
    }
    lanes_.push_back(stint);
    std::push_heap(lanes_.begin(), lanes_.end(), ends_later);
  }

  // It lasts as long as its longest lane, at the sum of the lanes' rates.
  void close_into(Stint &total) {
    double rate = 0, ns = 0;
    for (const Stint &lane : lanes_) {
      rate += lane.rate();
      ns = std::max(ns, lane.ns);
    }
    total.count += rate * ns;
    total.ns += ns;
    lanes_.clear();
  }

 private:
  std::vector<Stint> lanes_;  // a heap, with the first to end in front
  double end_ = -HUGE_VAL;
};

}  // namespace

Stint combined(std::vector<Stint> stints) {
  if (stints.size() == 1) return stints[0];
  std::sort(stints.begin(), stints.end(),
            [](const Stint &a, const Stint &b) { return a.span.begin < b.span.begin; });
  Stint total;
  Phase phase;
  for (const Stint &stint : stints) {
    if (!phase.overlaps(stint)) phase.close_into(total);
    phase.add(stint);
  }
  phase.close_into(total);
  return total;
}

void Pace::add_to_last_process(double count) {
  if (!stints_.empty()) stints_.back().count += count;
}

void Pace::end_process(Span life) {
  const auto first = stints_.begin() + static_cast<ptrdiff_t>(processes_);
  if (first == stints_.end()) return;
  if (stints_.end() - first > 1) {
    Span common;
    for (auto thread = first; thread != stints_.end(); ++thread) {
      common = {std::max(common.begin, thread->span.begin), std::min(common.end, thread->span.end)};
      is_guessed_ = is_guessed_ || !thread->span.is_known();
    }
    took_turns_ = took_turns_ || common.end <= common.begin;
    *first = combined({first, stints_.end()});
  }
  first->span = life;
  stints_.resize(++processes_);
}

}  // namespace tare::cli::report
