#include "judge/sentences.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/wording.h"
#include "support/text.h"

namespace tare::cli::judge {
namespace {

constexpr size_t most_named = 20;

report::Event as_in_reports(const Event &event) {
  report::Event same;
  same.name = event.name;
  if (event.unit != "bytes") same.unit = event.unit;
  return same;
}

std::string judged_events(const Judgement &judgement) {
  std::vector<std::string> names;
  for (const size_t event : judgement.events()) {
    if (judgement.threshold(event)) names.push_back(judgement.measurements().events()[event].name);
  }
  const std::string last = names.back();
  names.pop_back();
  return names.empty() ? last : join(names, ", ") + " and " + last;
}

std::string finding(const Judgement &judgement, const Check &check) {
  const std::string subject = subject_of(check, judgement.measurements());
  const inference::Change &change = check.change;
  const std::string threshold =
      fmt::format("the threshold is {}%", *judgement.threshold(check.event));
  if (check.lacks_counts()) {
    return check.verdict == Verdict::exceeded
               ? fmt::format("{} rose {} or more; {}.", subject, percent_text(change.low),
                             threshold)
               : subject + " cannot be checked, as runs lack all or part of the value.";
  }
  const std::string percent = percent_text(*change.percent);
  if (!change.has_interval()) {
    return fmt::format("{} changed {}, but there are too few runs to know how it varies.", subject,
                       percent);
  }
  return fmt::format(
      "{} {} {}{}; {}.", subject, check.verdict == Verdict::exceeded ? "rose" : "changed", percent,
      change.low == change.high ? "" : " (interval: " + interval_text(change) + ")", threshold);
}

std::vector<std::string> findings(const Judgement &judgement, Verdict verdict, const char *lead) {
  const size_t count = judgement.count(verdict);
  std::vector<std::string> lines = {
      fmt::format("{}: {} of {}{}", lead, quantity(count, "value"),
                  with_commas(judgement.checks().size() - judgement.count(Verdict::unchecked)),
                  count > most_named ? ", among them:" : ":")};
  for (const Check &check : judgement.checks()) {
    if (check.verdict != verdict || lines.size() > most_named) continue;
    lines.push_back(finding(judgement, check));
  }
  return lines;
}

std::vector<std::string> doubts(const Judgement &judgement, const std::string &advice) {
  if (judgement.lacks_processes()) {
    return {
        "Cannot tell: B has fewer processes than A, so its totals prove nothing. Try "
        "--per-call."};
  }
  if (const std::optional<PathId> path = judgement.path_cut_short()) {
    return {fmt::format(
        "Cannot tell: B may have ended early, and finished fewer calls of {} than A. If that is "
        "as it should be, {}.",
        in_quotes(judgement.measurements().tree().full_name(*path)),
        judgement.measurements().calls(1, *path).value_or(0) > 0
            ? "try --per-call"
            : "end every region and let B exit normally")};
  }
  if (judgement.count(Verdict::unknown) == 0) {
    return {"Cannot tell: the runs have no finished call path in common."};
  }
  std::vector<std::string> lines = findings(judgement, Verdict::unknown, "Cannot tell");
  const auto needs_runs = [](const Check &check) {
    return check.verdict == Verdict::unknown && !check.lacks_counts();
  };
  const auto lacks_counts = [](const Check &check) {
    return check.verdict == Verdict::unknown && check.lacks_counts();
  };
  const std::vector<Check> &checks = judgement.checks();
  if (std::any_of(checks.begin(), checks.end(), needs_runs) &&
      std::none_of(checks.begin(), checks.end(), lacks_counts)) {
    lines.push_back(advice);
  }
  return lines;
}

std::vector<std::string> pass(const Judgement &judgement) {
  std::vector<std::string> lines = {fmt::format("Passed: {} of {} kept to the threshold.",
                                                quantity(judgement.count(Verdict::passed), "value"),
                                                judged_events(judgement))};
  const Measurements &measurements = judgement.measurements();
  std::vector<PathId> left_out;
  for (const PathId path : measurements.paths()) {
    bool is_checked = true;
    for (size_t side = 1; side < measurements.sides(); side++) {
      is_checked = is_checked && measurements.can_compare(side, path);
    }
    if (!is_checked) left_out.push_back(path);
  }
  if (left_out.empty()) return lines;
  lines.push_back(fmt::format(
      "Not checked: {}{}, which only one side has, or neither finished.",
      in_quotes(measurements.tree().full_name(left_out[0])),
      left_out.size() > 1 ? " and " + quantity(left_out.size() - 1, "other call path") : ""));
  return lines;
}

}  // namespace

std::string percent_text(double percent) {
  if (std::isinf(percent)) return "from 0";
  if (percent == 0) return "0%";
  if (percent >= 1e3) return short_count(std::round(percent / 100 + 1)) + 'x';
  if (std::abs(percent) >= 0.05) return fmt::format("{:+.1f}%", percent);
  const auto decimals = static_cast<int>(std::ceil(-std::log10(std::abs(percent))));
  return fmt::format("{:+.{}f}%", percent, decimals);
}

std::string interval_text(const inference::Change &change) {
  if (std::isinf(change.low)) return percent_text(change.low);
  if (std::isinf(change.high) && change.low <= -100) return "any";
  if (std::isinf(change.high)) return percent_text(change.low) + " or more";
  return percent_text(change.low) + " to " + percent_text(change.high);
}

std::string value_text(double value, const Event &event) {
  if (event.unit != "bytes") return report::short_value(value, as_in_reports(event));
  const double mib = value / (1 << 20);
  return with_commas(mib, mib < 100 ? 2 : 0) + " MiB";
}

std::string title_of(const Event &event) {
  return report::title_of(as_in_reports(event));
}

const char *verdict_cell(const Check *check) {
  constexpr const char *cells[] = {"", "", "UNSURE", "FAIL"};
  return check ? cells[static_cast<size_t>(check->verdict)] : "";
}

std::string subject_of(const Check &check, const Measurements &measurements, bool with_side) {
  std::string subject = measurements.events()[check.event].name;
  if (with_side && measurements.sides() > 2) subject += " of " + label_of(check.side);
  if (check.path == whole_command) return subject;
  return subject + " in " + in_quotes(measurements.tree().full_name(check.path));
}

std::vector<std::string> conclusion(const Judgement &judgement, const std::string &advice) {
  switch (judgement.verdict()) {
    case Verdict::passed:
      return pass(judgement);
    case Verdict::unknown:
      return doubts(judgement, advice);
    case Verdict::exceeded:
      return findings(judgement, Verdict::exceeded, "Failed");
    default:
      return {};
  }
}

std::string conclusion_as_text(const std::vector<std::string> &lines) {
  std::string text;
  for (const std::string &line : lines) {
    text += text.empty() ? '\n' + paragraph(line) : paragraph(line, "- ");
  }
  return text;
}

}  // namespace tare::cli::judge
