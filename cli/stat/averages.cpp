#include "stat/averages.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tare::cli::totals {

void Mean::add(Amount value) {
  const Amount step = value - mean_;
  mean_ += step / static_cast<Amount>(++count_);
  squares_ += step * (value - mean_);
}

Amount Mean::standard_error() const {
  return count_ > 1 ? std::sqrt(squares_ / static_cast<Amount>(count_ * (count_ - 1))) : 0;
}

void Averages::Series::add(const Count &count) {
  last = count;
  if (count.amount) amount.add(*count.amount);
  running_ns.add(static_cast<Amount>(count.running_ns));
  coverage.add(count.amount ? count.coverage : 0);
  if (!count.cause.empty()) cause = count.cause;
}

void Averages::add(const IntervalCounts &counts) {
  for (size_t place = 0; place < places_.size(); place++) {
    for (size_t event = 0; event < plan_.events.size(); event++) {
      const Reading &reading = counts.readings[place][event];
      std::vector<Series> &parts = places_[place][event];
      parts.resize(std::max(parts.size(), reading.size()));
      for (size_t i = 0; i < reading.size(); i++) parts[i].add(reading[i]);
    }
  }
  seconds_.add(counts.seconds);
  if (counts.end) {
    user_seconds_.add(counts.end->user_seconds);
    system_seconds_.add(counts.end->system_seconds);
  }
}

Row Averages::row_for(Event event, const Series &series) {
  if (!series.last.core_type.empty()) {
    event.name = fmt::format("{}/{}/", series.last.core_type, event.name);
    event.identity.domain += ' ' + series.last.core_type;
  }
  if (event.identity.is_clock()) {
    event.unit = "msec";
    event.is_fractional = true;
  }
  Row row{std::move(event), {}, series.last.is_supported, 0, 100, 0, series.cause, {}};
  row.running_ns = static_cast<uint64_t>(std::llround(series.running_ns.value()));
  // Rounding must not make an estimate look exact.
  if (row.is_supported && series.coverage.value() < 1) {
    row.percent_counted = std::min(100 * static_cast<double>(series.coverage.value()), 99.99);
  }
  if (series.amount.count() == 0) return row;

  const Amount mean = series.amount.value();
  row.amount = row.event.identity.is_clock() ? mean / 1e6 : mean;
  if (mean != 0) {
    row.percent_error = static_cast<double>(100 * series.amount.standard_error() / std::abs(mean));
  }
  return row;
}

// These are the rows that perf leaves out.
bool Averages::has_row(size_t place, size_t event) const {
  if (request_.breakdown == Breakdown::none) return true;
  const auto is_open = [event](const Events &events) {
    return !events[event].empty() && events[event][0].last.is_supported;
  };
  const std::vector<Series> &parts = places_[place][event];
  if (parts.empty()) return false;
  if (plan_.events[event].is_system_wide) {
    return is_open(places_[place]) || std::none_of(places_.begin(), places_.end(), is_open);
  }
  if (plan_.events[event].is_one_for_all) return place == 0;
  if (request_.breakdown != Breakdown::thread || !request_.whole_cpus) return true;
  const bool is_idle = parts[0].amount.count() > 0 && parts[0].amount.value() == 0;
  return is_open(places_[place]) ? !is_idle : place == 0;
}

std::vector<Row> Averages::rows_of(size_t place) const {
  Series never_run;
  never_run.cause = "tare was interrupted before the run that would have counted it";
  Report report;
  report.seconds = static_cast<double>(seconds_.value());
  for (size_t event = 0; event < plan_.events.size(); event++) {
    if (!has_row(place, event)) continue;
    const std::vector<Series> &parts = places_[place][event];
    for (const Series &series : parts.empty() ? std::vector{never_run} : parts) {
      report.rows.push_back(row_for(plan_.events[event], series));
      report.rows.back().place = &plan_.places[place];
      report.rows.back().event_index = event;
    }
  }
  add_remarks(report);
  return report.rows;
}

// perf keeps a core's or a socket's rows together. Otherwise it goes by event, and puts the busiest
// thread first.
void Averages::sort(std::vector<Row> &rows) const {
  if (request_.breakdown != Breakdown::cpu && request_.breakdown != Breakdown::thread) return;
  std::stable_sort(rows.begin(), rows.end(), [this](const Row &a, const Row &b) {
    if (a.event_index != b.event_index) return a.event_index < b.event_index;
    return request_.breakdown == Breakdown::thread && a.amount > b.amount;
  });
}

Report Averages::report() const {
  Report report;
  for (size_t place = 0; place < places_.size(); place++) {
    for (Row &row : rows_of(place)) report.rows.push_back(std::move(row));
  }
  sort(report.rows);
  report.runs = seconds_.count();
  report.seconds = static_cast<double>(seconds_.value());
  report.seconds_error = static_cast<double>(seconds_.standard_error());
  if (user_seconds_.count() > 0) {
    report.user_seconds = static_cast<double>(user_seconds_.value());
    report.system_seconds = static_cast<double>(system_seconds_.value());
  }
  return report;
}

}  // namespace tare::cli::totals
