#include "report/combined_rate.h"

#include <algorithm>

namespace tare::cli::report {
namespace {

bool ends_later(const TimedCount &a, const TimedCount &b) {
  return a.span.end > b.span.end;
}

// Counts whose time ranges overlap, directly or through others. A lane holds counts that followed
// one another.
class Phase {
 public:
  bool overlaps(const TimedCount &timed) const { return timed.span.begin < end_; }

  // In the order of their beginnings.
  void add(TimedCount timed) {
    end_ = std::max(end_, timed.span.end);
    if (!lanes_.empty() && lanes_.front().span.end <= timed.span.begin) {
      timed.count += lanes_.front().count;
      timed.ns += lanes_.front().ns;
      std::pop_heap(lanes_.begin(), lanes_.end(), ends_later);
      lanes_.pop_back();
    }
    lanes_.push_back(timed);
    std::push_heap(lanes_.begin(), lanes_.end(), ends_later);
  }

  // It lasts as long as its longest lane, at the sum of the lanes' rates.
  void close_into(TimedCount &total) {
    double rate = 0, ns = 0;
    for (const TimedCount &lane : lanes_) {
      rate += lane.rate();
      ns = std::max(ns, lane.ns);
    }
    total.count += rate * ns;
    total.ns += ns;
    lanes_.clear();
  }

 private:
  std::vector<TimedCount> lanes_;  // a heap, with the first to end in front
  double end_ = -HUGE_VAL;
};

}  // namespace

TimedCount combined(std::vector<TimedCount> timed_counts) {
  if (timed_counts.size() == 1) return timed_counts[0];
  std::sort(timed_counts.begin(), timed_counts.end(),
            [](const TimedCount &a, const TimedCount &b) { return a.span.begin < b.span.begin; });
  TimedCount total;
  Phase phase;
  for (const TimedCount &timed : timed_counts) {
    if (!phase.overlaps(timed)) phase.close_into(total);
    phase.add(timed);
  }
  phase.close_into(total);
  return total;
}

void CombinedRate::add_to_last_process(double count) {
  if (!timed_counts_.empty()) timed_counts_.back().count += count;
}

void CombinedRate::end_process(TimeRange life) {
  const auto first = timed_counts_.begin() + static_cast<ptrdiff_t>(processes_);
  if (first == timed_counts_.end()) return;
  if (timed_counts_.end() - first > 1) {
    TimeRange common;
    for (auto thread = first; thread != timed_counts_.end(); ++thread) {
      common = {std::max(common.begin, thread->span.begin), std::min(common.end, thread->span.end)};
      is_guessed_ = is_guessed_ || !thread->span.is_known();
    }
    took_turns_ = took_turns_ || common.end <= common.begin;
    *first = combined({first, timed_counts_.end()});
  }
  first->span = life;
  timed_counts_.resize(++processes_);
}

}  // namespace tare::cli::report
