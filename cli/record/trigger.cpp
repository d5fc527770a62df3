#include "record/trigger.h"

namespace tare::cli::sampling {
namespace {

constexpr size_t most_followed = 65536;

// Threads end unseen and paused requests are abandoned, so at the limit the older half goes.
template <typename Table>
void keep_within_limit(Table &table) {
  if (table.size() < most_followed) return;
  std::vector<uint64_t> starts;
  starts.reserve(table.size());
  for (const auto &[key, segment] : table) starts.push_back(segment.is_open ? segment.start : 0);
  const auto middle = starts.begin() + static_cast<ptrdiff_t>(starts.size() / 2);
  std::nth_element(starts.begin(), middle, starts.end());
  for (auto item = table.begin(); item != table.end();) {
    const bool stays = item->second.is_open && item->second.start > *middle;
    item = stays ? std::next(item) : table.erase(item);
  }
}

}  // namespace

Trigger::Trigger(uint64_t threshold_ns)
    : Stage(type_bits({TARE_RECORD_BEGIN, TARE_RECORD_END, TARE_RECORD_PAUSE, TARE_RECORD_RESUME,
                       TARE_RECORD_DROPPED})),
      threshold_ns_(threshold_ns) {}

Trigger::Segment &Trigger::segment_of(int32_t tid) {
  if (recent_segment_ && tid == recent_tid_) return *recent_segment_;
  keep_within_limit(threads_);
  recent_tid_ = tid;
  return *(recent_segment_ = &threads_[tid]);
}

int Trigger::take(const tare_record &record) {
  Segment &segment = segment_of(record.tid);
  const bool was_open = std::exchange(segment.is_open, false);
  if (record.type == TARE_RECORD_DROPPED) {
    last_drop_ = std::max(last_drop_, record.time);
    return pass(record);
  }
  const uint64_t id = reinterpret_cast<const tare_mark &>(record).id;
  if (record.type == TARE_RECORD_BEGIN || record.type == TARE_RECORD_RESUME) {
    segment = {{record.pid, id, record.time, record.time}, true, record.type == TARE_RECORD_RESUME};
  } else if (was_open && id == segment.id && !(record.flags & TARE_UNBALANCED)) {
    segment.end = std::max(record.time, segment.start);
    segment.pauses = record.type == TARE_RECORD_PAUSE;
    if (segment.resumes || segment.pauses) {
      unsorted_.push_back(segment);
    } else {
      judge(segment);
    }
  }
  return pass(record);
}

int Trigger::end_drain(bool is_last) {
  std::sort(unsorted_.begin(), unsorted_.end(), [](const Segment &a, const Segment &b) {
    return std::pair(a.start, a.resumes) < std::pair(b.start, b.resumes);
  });
  auto next = unsorted_.begin();
  for (; next != unsorted_.end() && (is_last || next->start <= settled_); ++next) follow(*next);
  if (!unsorted_.empty()) settled_ = std::max(settled_, unsorted_.back().start);
  unsorted_.erase(unsorted_.begin(), next);
  return 0;
}

// Marks that were dropped during a pause could include this request's end, and the begin of another
// with the same id.
void Trigger::follow(const Segment &segment) {
  const auto earlier = paused_.extract({segment.pid, segment.id});
  Segment whole = segment;
  if (segment.resumes) {
    if (!earlier || earlier.mapped().end < last_drop_) return;
    whole.start = earlier.mapped().start;
  }
  if (!segment.pauses) return judge(whole);
  whole.is_open = true;
  keep_within_limit(paused_);
  paused_[{segment.pid, segment.id}] = whole;
}

void Trigger::judge(const SlowRequest &request) {
  if (request.ns() <= threshold_ns_) return;
  if (!findings_) findings_ = {request, request, 0};
  findings_->count++;
  if (request.ns() > findings_->slowest.ns()) findings_->slowest = request;
  if (request.start > findings_->latest.start) findings_->latest = request;
}

}  // namespace tare::cli::sampling
