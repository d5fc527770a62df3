#include <fmt/format.h>

#include <algorithm>

#include "compare/output.h"
#include "judge/sentences.h"
#include "support/statistics.h"
#include "support/text.h"

namespace tare::cli::compare {
namespace {

// Enough for a rise of two instructions in a million to show.
int decimals_for(const inference::Change &change) {
  const double reach = std::max(std::abs(change.low), std::abs(change.high)) / 100;
  if (reach == 0 || reach >= .002) return 3;
  return std::min(static_cast<int>(std::ceil(-std::log10(reach / 2))), 12);
}

std::string as_ratio(double percent, const inference::Change &change) {
  const double ratio = 1 + percent / 100;
  return std::isinf(ratio) ? "inf" : with_commas(ratio, ratio < 10 ? decimals_for(change) : 1);
}

void add_values(Row &row, const std::vector<judge::Figure> &figures, const judge::Event &event,
                Legend &legend) {
  const judge::Figure typical = judge::typical(figures);
  legend.has_bound = legend.has_bound || typical.at_most;
  row.median = (typical.at_most ? "<=" : "") +
               legend.signs.with_sign(judge::value_text(typical.value, event), typical.status);
  const std::optional<Quartiles> quartiles = quartiles_of(figures);
  if (!quartiles || figures.size() < 2 || typical.at_most) return;
  const double range = quartiles->q3 - quartiles->q1;
  if (range == 0) {
    row.spread = "0%";
  } else if (quartiles->median > 0) {
    row.spread = with_commas(100 * range / quartiles->median, 1) + '%';
  }
}

}  // namespace

std::string Legend::text() const {
  return signs.legend() + (has_bound ? " <=  too small to measure\n" : "");
}

std::string ratio_text(const inference::Change &change) {
  return change.percent ? as_ratio(*change.percent, change) : "n/a";
}

std::string interval_of_ratio(const inference::Change &change) {
  const std::string low = as_ratio(change.low, change);
  if (!std::isinf(change.high)) return low + " to " + as_ratio(change.high, change);
  if (change.low > -100) return std::isinf(change.low) ? "" : low + " or more";
  return change.percent ? "unknown" : "";
}

std::optional<Quartiles> quartiles_of(const std::vector<judge::Figure> &figures) {
  std::vector<double> values;
  for (const judge::Figure &figure : figures) {
    if (figure.is_counted()) values.push_back(figure.value);
  }
  if (values.empty()) return std::nullopt;
  std::sort(values.begin(), values.end());
  return Quartiles{quantile(values, .25), quantile(values, .5), quantile(values, .75)};
}

std::vector<Row> rows_of(const judge::Judgement &judgement, judge::PathId path, Legend &legend) {
  const judge::Measurements &measurements = judgement.measurements();
  std::vector<Row> rows;
  for (const size_t event : judgement.events()) {
    if (!measurements.applies(event, path)) continue;
    for (size_t side = 0; side < measurements.sides(); side++) {
      Row &row = rows.emplace_back();
      if (side == 0) row.event = judge::title_of(measurements.events()[event]);
      row.label = judge::label_of(side);
      const std::vector<judge::Figure> figures = measurements.figures(side, path, event);
      row.median = "absent";
      if (!figures.empty()) add_values(row, figures, measurements.events()[event], legend);
      const judge::Check *check = judgement.find(side, path, event);
      if (!check) continue;
      row.ratio = ratio_text(check->change);
      row.interval = interval_of_ratio(check->change);
      row.verdict = judge::verdict_cell(check);
    }
  }
  return rows;
}

}  // namespace tare::cli::compare
