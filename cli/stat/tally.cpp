#include "stat/tally.h"

#include <fmt/core.h>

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

void Tally::add(const Pass &pass, const Span &span) {
  for (size_t value = 0; value < pass.events.size(); value++) {
    const Reading &reading = span.readings[value];
    std::vector<Series> &parts = events_[pass.events[value]];
    parts.resize(std::max(parts.size(), reading.size()));
    for (size_t i = 0; i < reading.size(); i++) {
      const Count &count = parts[i].last = reading[i];
      if (count.amount) parts[i].amount.add(*count.amount);
      parts[i].running_ns.add(static_cast<Amount>(count.running_ns));
      parts[i].coverage.add(count.amount ? count.coverage : 0);
      if (!count.cause.empty()) parts[i].cause = count.cause;
    }
  }
  seconds_.add(span.seconds);
  if (span.end) {
    user_seconds_.add(span.end->user_seconds);
    system_seconds_.add(span.end->system_seconds);
  }
}

Row Tally::row_for(Event event, const Series &series) {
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

Report Tally::report() const {
  Report report;
  for (size_t event = 0; event < events_.size(); event++) {
    for (const Series &series : events_[event]) {
      report.rows.push_back(row_for(plan_.events[event], series));
    }
    if (events_[event].empty()) {
      Series never_run;
      never_run.cause = "tare was interrupted before the run that would have counted it";
      report.rows.push_back(row_for(plan_.events[event], never_run));
    }
  }
  report.runs = seconds_.count();
  report.seconds = static_cast<double>(seconds_.value());
  report.seconds_error = static_cast<double>(seconds_.standard_error());
  if (user_seconds_.count() > 0) {
    report.user_seconds = static_cast<double>(user_seconds_.value());
    report.system_seconds = static_cast<double>(system_seconds_.value());
  }
  add_remarks(report);
  return report;
}

}  // namespace tare::cli::totals
