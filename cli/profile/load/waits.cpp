#include "profile/load/waits.h"

#include <algorithm>

namespace tare::cli::profile {
namespace {

// In a list that is in order of ends; or null.
template <typename List>
auto *ending_at(List &list, uint64_t time) {
  const auto found = std::partition_point(list.begin(), list.end(),
                                          [&](const Interval &each) { return each.end < time; });
  return found != list.end() && found->end == time ? &*found : nullptr;
}

// Leaves them in order and disjoint, even if the file is damaged.
void put_in_order(std::vector<Wait> &waits) {
  std::stable_sort(waits.begin(), waits.end(),
                   [](const Wait &a, const Wait &b) { return a.end < b.end; });
  for (size_t i = 1; i < waits.size(); i++)
    waits[i].start = std::max(waits[i].start, waits[i - 1].end);
}

}  // namespace

void WaitJoiner::add(const tare_wait &record, Thread &thread) {
  const uint64_t end = record.record.time;
  Wait wait{{{std::min(record.since, end), end}, (record.record.flags & TARE_PREEMPTED) != 0}};
  wait.other_pid = record.other_pid;
  wait.other_tid = record.other_tid;
  if (*record.other_name) {
    const auto [found, is_new] = name_indexes_.try_emplace(record.other_name, name_indexes_.size());
    if (is_new) capture_.other_names.push_back(found->first);
    wait.other_name = found->second;
  }
  thread.waits.push_back(wait);
}

void WaitJoiner::add_stack(const tare_sample &record, Index stack) {
  const tare_record &head = record.record;
  const bool is_wakers = head.type == TARE_RECORD_WAKER_STACK;
  stacks_[is_wakers ? static_cast<int>(record.tag) : head.tid].push_back(
      {head.time, stack, is_wakers, head.pid, head.tid});
}

void WaitJoiner::join_stacks(Thread &thread, const std::vector<LooseStack> &stacks) {
  std::vector<Wait> unrecorded;  // whose times only the switches give
  for (const LooseStack &loose : stacks) {
    Wait *wait = ending_at(thread.waits, loose.time);
    if (!wait) wait = ending_at(unrecorded, loose.time);
    if (!wait) {
      const OffCpu *off_cpu = ending_at(thread.off_cpu_times, loose.time);
      if (!off_cpu) continue;
      wait = &unrecorded.emplace_back(Wait{*off_cpu});
    }
    (loose.is_wakers ? wait->waker_stack : wait->stack) = loose.stack;
    if (loose.is_wakers && !wait->other_tid) {
      wait->other_pid = loose.pid;
      wait->other_tid = loose.tid;
    }
  }
  thread.waits.insert(thread.waits.end(), unrecorded.begin(), unrecorded.end());
  put_in_order(thread.waits);
}

void WaitJoiner::finish() {
  for (auto &[tid, stacks] : stacks_) sort_by_time(stacks);
  for (Thread &thread : capture_.threads) {
    put_in_order(thread.waits);
    if (const auto stacks = stacks_.find(thread.tid); stacks != stacks_.end())
      join_stacks(thread, stacks->second);
  }
}

}  // namespace tare::cli::profile
