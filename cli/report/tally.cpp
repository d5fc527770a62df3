#include "report/tally.h"

#include <algorithm>

namespace tare::cli::report {

namespace {

Span span_of(const tare_region_path &path) {
  if (path.last_ns == 0) return {};
  return {static_cast<double>(path.first_ns), static_cast<double>(path.last_ns)};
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

void Tally::Sum::add(int64_t more_net, int64_t more_raw, double more_noise, int32_t status) {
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

Amount Tally::Sum::amount(uint32_t all_threads) const {
  if (threads == 0) return {};
  if (threads < all_threads || overflowed) return {net, raw, noise, Status::partial};
  return {net, raw, noise, estimated ? Status::estimated : Status::exact};
}

void Tally::Sums::add(const tare_region_value &value, double inner_noise) {
  inclusive.add(value.net, value.raw, value.noise, value.status);
  exclusive.add(value.net_exclusive, value.raw_exclusive, value.noise + inner_noise,
                value.exclusive_status);
}

// One thread's count stands for its crowd's. That is right only as far as their calls coincided.
void Tally::Sums::add_largest() {
  for (const Largest &each : largest) {
    add(each.value, each.inner_noise);
    for (Sum *sum : {&inclusive, &exclusive}) {
      if (each.threads == 1 || sum->threads == 0) continue;
      sum->threads += each.threads - 1;
      sum->estimated = true;
    }
  }
}

void Tally::add_calls(const Contribution &from) {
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

void Tally::add_value(const Contribution &from, size_t event, const tare_region_value &value,
                      double inner_noise, std::optional<size_t> crowd) {
  if (from.path.calls == 0 || value.status == TARE_NOT_COUNTED) return;
  if (event >= events_.size()) {
    events_.resize(event + 1);
    paces_.resize(event + 1);
  }
  Sums &sums = events_[event];
  Stint stint{from.life, static_cast<double>(value.net), from.ns};
  if (!crowd) {
    stint.span = span_of(from.path);
    paces_[event].add_thread(stint);
    sums.add(value, inner_noise);
  } else if (const auto known =
                 std::find_if(sums.largest.rbegin(), sums.largest.rend(),
                              [&](const Largest &each) { return each.crowd == *crowd; });
             known == sums.largest.rend()) {
    sums.largest.push_back({*crowd, value, inner_noise, 1, stint});
  } else {
    if (value.raw > known->value.raw) *known = {*crowd, value, inner_noise, known->threads, stint};
    known->threads++;
  }
  if (value.minimum >= 0) sums.minimum = std::min(sums.minimum, value.minimum);
  sums.maximum = std::max(sums.maximum, value.maximum);
  sums.covered_weight += from.weight * value.coverage;
}

void Tally::end_process(Span life) {
  for (Pace &each : paces_) each.end_process(life);
}

void Tally::add_lent(size_t event, const Amount &lent) {
  add_at(lent_, event, lent);
  if (event < paces_.size()) paces_[event].add_to_last_process(static_cast<double>(lent.net));
}

Amount Tally::with_workers(size_t event) const {
  Amount amount = value(event).inclusive;
  if (event >= lent_.size()) return amount;
  amount.add(lent_[event]);
  // Workers may have counted inside a call whose time is in no total.
  if (open_ || abandoned_ || inherited_) amount.status = std::max(amount.status, Status::partial);
  return amount;
}

void Tally::add_waits(size_t event, const Amount &waits) {
  add_at(waits_, event, waits);
}

Amount Tally::work(size_t event) const {
  Amount amount = value(event).inclusive;
  if (event >= waits_.size()) return amount;
  const Amount &waits = waits_[event];
  amount.add({-std::min(waits.net, amount.net), -std::min(waits.raw, amount.raw), waits.noise,
              waits.status});
  // Some of the waits may be those of an unfinished call.
  if (open_ || abandoned_ || inherited_) amount.status = std::max(amount.status, Status::estimated);
  return amount;
}

const Pace &Tally::pace(size_t event) const {
  static const Pace none;
  return event < paces_.size() ? paces_[event] : none;
}

Stint Tally::together(size_t event) const {
  if (event >= events_.size() || events_[event].largest.empty()) return pace(event).total();
  std::vector<Stint> machines;
  machines.reserve(events_[event].largest.size());
  for (const Largest &each : events_[event].largest) machines.push_back(each.stint);
  return combined(std::move(machines));
}

bool Tally::shares_machine(const Tally &total, size_t event) const {
  if (this == &total || event >= events_.size()) return false;
  for (const Largest &own : events_[event].largest) {
    for (const Largest &all : total.events_[event].largest) {
      if (all.crowd == own.crowd && all.threads > own.threads) return true;
    }
  }
  return false;
}

Value Tally::value(size_t event) const {
  if (threads_with_calls_ == 0) return {};
  Sums sums = event < events_.size() ? events_[event] : Sums();
  sums.add_largest();
  const uint32_t threads = threads_with_calls_ + may_lack_threads_;
  return {sums.inclusive.amount(threads), sums.exclusive.amount(threads),
          sums.minimum <= sums.maximum ? sums.minimum : TARE_MISSING,
          sums.minimum <= sums.maximum ? sums.maximum : TARE_MISSING,
          sums.covered_weight / weight_};
}

}  // namespace tare::cli::report
