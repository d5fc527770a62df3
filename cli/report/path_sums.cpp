#include "report/path_sums.h"

#include <algorithm>

namespace tare::cli::report {

namespace {

TimeRange span_of(const tare_region_path &path) {
  if (path.last_ns == 0) return {};
  return {static_cast<double>(path.first_ns), static_cast<double>(path.last_ns)};
}

bool has_count(const Contribution &from, const tare_region_value &value) {
  return from.path.calls != 0 && value.status != TARE_NOT_COUNTED;
}

void add_at(std::vector<Amount> &amounts, size_t event, const Amount &more) {
  if (event >= amounts.size()) amounts.resize(event + 1, Amount::zero());
  amounts[event].add(more);
}

}  // namespace

void Amount::add(const Amount &more) {
  noise += more.noise;
  status = std::max(status, more.status);
  if (__builtin_add_overflow(net, more.net, &net) || __builtin_add_overflow(raw, more.raw, &raw)) {
    *this = {};
  }
}

const char *status_name(Status status) {
  constexpr const char *names[] = {"exact", "estimated", "partial", "not counted"};
  return names[static_cast<size_t>(status)];
}

void PathSums::Sum::add(int64_t more_net, int64_t more_raw, double more_noise, int32_t status) {
  if (status == TARE_NOT_COUNTED || more_net < 0 || more_raw < 0) return;
  const auto add_to = [this](int64_t &total, int64_t more) {
    if (!__builtin_add_overflow(total, more, &total)) return;
    total = INT64_MAX;
    overflowed = true;
  };
  add_to(net, more_net);
  add_to(raw, more_raw);
  if (more_noise > 0) noise += more_noise;
  threads++;
  estimated = estimated || status == TARE_ESTIMATED;
}

Amount PathSums::Sum::amount(uint32_t all_threads) const {
  if (threads == 0) return {};
  if (threads < all_threads || overflowed) return {net, raw, noise, Status::partial};
  return {net, raw, noise, estimated ? Status::estimated : Status::exact};
}

void PathSums::EventSums::add(const tare_region_value &value, double inner_noise) {
  inclusive.add(value.net, value.raw, value.noise, value.status);
  exclusive.add(value.net_exclusive, value.raw_exclusive, value.noise + inner_noise,
                value.exclusive_status);
}

// One thread's count of the machine stands for all the threads that overlapped with it. That is
// right only as far as their calls coincided.
void PathSums::EventSums::add_largest(const std::vector<LargestInOverlap> &largest) {
  for (const LargestInOverlap &each : largest) {
    add(each.value, each.inner_noise);
    for (Sum *sum : {&inclusive, &exclusive}) {
      if (each.threads == 1 || sum->threads == 0) continue;
      sum->threads += each.threads - 1;
      sum->estimated = true;
    }
  }
}

const PathSums::Extras &PathSums::extras() const {
  static const Extras none;
  return extras_ ? *extras_ : none;
}

PathSums::Extras &PathSums::make_extras() {
  if (!extras_) extras_ = std::make_unique<Extras>();
  return *extras_;
}

const std::vector<PathSums::LargestInOverlap> &PathSums::largest(size_t event) const {
  static const std::vector<LargestInOverlap> none;
  return event < extras().largest.size() ? extras().largest[event] : none;
}

void PathSums::add_calls(const Contribution &from) {
  constexpr uint64_t most = INT64_MAX;  // only a damaged file gets there
  calls_ = std::min(calls_ + std::min(from.path.calls, most), most);
  abandoned_ = std::min(abandoned_ + std::min(from.path.abandoned, most), most);
  bytes_ = std::min(bytes_ + std::min(from.path.bytes, most), most);
  open_ += from.path.open != 0;
  inherited_ = inherited_ || from.path.inherited != 0;
  threads_ += 1 + static_cast<uint32_t>(from.path.other_threads);
  if (from.path.calls == 0) return;
  threads_with_calls_++;
  weight_ += from.weight;
}

void PathSums::keep_largest(std::vector<LargestInOverlap> &largest, LargestInOverlap thread) {
  const auto known =
      std::find_if(largest.rbegin(), largest.rend(),
                   [&](const LargestInOverlap &each) { return each.overlap == thread.overlap; });
  if (known == largest.rend()) return largest.push_back(thread);
  thread.threads = ++known->threads;
  if (thread.value.raw > known->value.raw) *known = thread;
}

void PathSums::add_value(const Contribution &from, size_t event, const tare_region_value &value,
                         double inner_noise, std::optional<size_t> overlap) {
  if (!has_count(from, value)) return;
  events_.resize(from.events);
  EventSums &sums = events_[event];
  if (overlap) {
    const TimedCount timed{from.life, static_cast<double>(value.net), from.ns};
    make_extras().largest.resize(from.events);
    keep_largest(extras_->largest[event], {*overlap, value, inner_noise, 1, timed});
  } else {
    sums.add(value, inner_noise);
  }
  if (value.minimum >= 0) sums.minimum = std::min(sums.minimum, value.minimum);
  sums.maximum = std::max(sums.maximum, value.maximum);
  sums.covered_weight += from.weight * value.coverage;
}

void PathSums::add_rate(const Contribution &from, size_t event, const tare_region_value &value) {
  if (!has_count(from, value)) return;
  make_extras().rates.resize(from.events);
  extras_->rates[event].add_thread({span_of(from.path), static_cast<double>(value.net), from.ns});
}

void PathSums::end_process(TimeRange life) {
  if (!extras_) return;
  for (CombinedRate &each : extras_->rates) each.end_process(life);
}

void PathSums::add_worker_counts(size_t event, const Amount &worker_counts) {
  add_at(make_extras().worker_counts, event, worker_counts);
  if (event < extras_->rates.size())
    extras_->rates[event].add_to_last_process(static_cast<double>(worker_counts.net));
}

Amount PathSums::with_workers(size_t event) const {
  Amount amount = value(event).inclusive;
  if (event >= extras().worker_counts.size()) return amount;
  amount.add(extras().worker_counts[event]);
  // Workers may have counted inside a call whose time is in no total.
  if (open_ || abandoned_ || inherited_) amount.status = std::max(amount.status, Status::partial);
  return amount;
}

void PathSums::add_waits(size_t event, const Amount &waits) {
  add_at(make_extras().waits, event, waits);
}

Amount PathSums::work(size_t event) const {
  Amount amount = value(event).inclusive;
  if (event >= extras().waits.size()) return amount;
  const Amount &waits = extras().waits[event];
  amount.add({-std::min(waits.net, amount.net), -std::min(waits.raw, amount.raw), waits.noise,
              waits.status});
  // Some of the waits may be those of an unfinished call.
  if (open_ || abandoned_ || inherited_) amount.status = std::max(amount.status, Status::estimated);
  return amount;
}

const CombinedRate &PathSums::combined_rate(size_t event) const {
  static const CombinedRate none;
  return event < extras().rates.size() ? extras().rates[event] : none;
}

TimedCount PathSums::together(size_t event) const {
  if (largest(event).empty()) return combined_rate(event).total();
  std::vector<TimedCount> machines;
  machines.reserve(largest(event).size());
  for (const LargestInOverlap &each : largest(event)) machines.push_back(each.timed);
  return combined(std::move(machines));
}

bool PathSums::shares_machine(const PathSums &total, size_t event) const {
  if (this == &total) return false;
  for (const LargestInOverlap &own : largest(event)) {
    for (const LargestInOverlap &all : total.largest(event)) {
      if (all.overlap == own.overlap && all.threads > own.threads) return true;
    }
  }
  return false;
}

Value PathSums::value(size_t event) const {
  if (threads_with_calls_ == 0) return {};
  EventSums sums = event < events_.size() ? events_[event] : EventSums();
  sums.add_largest(largest(event));
  const uint32_t threads = threads_with_calls_ + may_lack_threads_;
  return {sums.inclusive.amount(threads), sums.exclusive.amount(threads),
          sums.minimum <= sums.maximum ? sums.minimum : TARE_MISSING,
          sums.minimum <= sums.maximum ? sums.maximum : TARE_MISSING,
          sums.covered_weight / weight_};
}

}  // namespace tare::cli::report
