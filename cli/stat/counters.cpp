#include "stat/counters.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"

namespace tare::cli::totals {
namespace {

Count count_from(const tare_detail &detail, const char *core_type = "") {
  Count count{core_type, {}, detail.error == 0, detail.running_ns, detail.coverage, detail.cause};
  if (detail.status == TARE_NOT_COUNTED) return count;
  const bool is_whole = static_cast<double>(detail.value) == detail.real;
  count.amount = is_whole ? static_cast<Amount>(detail.value) : detail.real;
  return count;
}

std::vector<Reading> readings_from(const std::vector<tare_detail> &details) {
  std::vector<Reading> readings;
  readings.reserve(details.size());
  for (const tare_detail &detail : details) readings.push_back({count_from(detail)});
  return readings;
}

void add_core_types(const CounterSet &set, int index, Reading &reading) {
  constexpr int most_types = 16;
  tare_detail parts[most_types];
  const int types = check(tare_split(set.get(), index, parts, sizeof *parts, most_types));
  for (int i = 0; types > 1 && i < std::min(types, most_types); i++) {
    reading.push_back(count_from(parts[i], parts[i].name));
  }
}

// A sum that lacks one process's part is no count.
void add_count(Count &sum, const Count &part) {
  if (!sum.amount) return;
  if (!part.amount) {
    sum = part;
    return;
  }
  *sum.amount += *part.amount;
  sum.running_ns += part.running_ns;
  sum.coverage = std::min(sum.coverage, part.coverage);
  if (sum.cause.empty()) sum.cause = part.cause;
}

void add_readings(std::vector<Reading> &sums, std::vector<Reading> parts) {
  if (sums.empty()) {
    sums = std::move(parts);
    return;
  }
  for (size_t event = 0; event < sums.size(); event++) {
    sums[event].resize(std::min(sums[event].size(), parts[event].size()));
    for (size_t i = 0; i < sums[event].size(); i++) add_count(sums[event][i], parts[event][i]);
  }
}

}  // namespace

Counters::Counters(const Pass &pass, tare_options options, const std::vector<int> &pids)
    : event_count_(pass.events.size()) {
  if (options.scope == TARE_SCOPE_CPU) sets_.emplace_back(pass.list, options);
  for (const int pid : pids) {
    options.pid = pid;
    sets_.emplace_back(pass.list, options);
  }
  if (static_cast<size_t>(check(tare_event_count(sets_.at(0).get()))) != event_count_) {
    throw Error(
        fmt::format("\"{}\" reads differently apart from its list. Put braces round each "
                    "formula.",
                    pass.list));
  }
}

void Counters::require_some_event() const {
  for (const CounterSet &set : sets_) {
    const std::vector<tare_detail> details = set.details();
    const auto is_open = [](const tare_detail &detail) { return detail.error == 0; };
    if (std::any_of(details.begin(), details.end(), is_open)) continue;
    throw Error(
        as_sentence(fmt::format("cannot count \"{}\": {}", details[0].name, details[0].cause)));
  }
}

void Counters::start() {
  for (const CounterSet &set : sets_) check(tare_start(set.get()));
}

std::vector<Reading> Counters::lap() {
  std::vector<Reading> sums;
  std::vector<tare_detail> details(event_count_);
  for (const CounterSet &set : sets_) {
    check(tare_lap(set.get(), details.data(), sizeof(tare_detail)));
    add_readings(sums, readings_from(details));
  }
  return sums;
}

std::vector<Reading> Counters::stop(bool per_core_type) {
  for (const CounterSet &set : sets_) check(tare_stop(set.get(), nullptr));
  std::vector<Reading> sums;
  for (const CounterSet &set : sets_) {
    std::vector<Reading> readings = readings_from(set.details());
    for (size_t i = 0; per_core_type && i < readings.size(); i++) {
      add_core_types(set, static_cast<int>(i), readings[i]);
    }
    add_readings(sums, std::move(readings));
  }
  return sums;
}

}  // namespace tare::cli::totals
