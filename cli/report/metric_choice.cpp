#include "report/metric_choice.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>

#include "support/errors.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::report {
namespace {

constexpr const char *any_cpu = "any";

std::optional<std::string> fault_in(const tare_query &query) {
  try {
    Formula::of("ipc", {}, query);
    return std::nullopt;
  } catch (const Error &error) {
    return error.what();
  }
}

bool has_name(const std::vector<Metric> &metrics, const std::string &name) {
  return std::any_of(metrics.begin(), metrics.end(), [&name](const Metric &metric) {
    return strcasecmp(metric.name.c_str(), name.c_str()) == 0;
  });
}

}  // namespace

MetricChoice::MetricChoice(const RegionProfile &profile) : profile_(profile) {
  for (const Event &event : profile.events) {
    counted_.push_back(event.counting_threads ? event.name : "");
  }
  const std::string &cpu = profile.processes.front().cpu;
  has_one_cpu_ = std::all_of(profile.processes.begin(), profile.processes.end(),
                             [&cpu](const Process &process) { return process.cpu == cpu; });
  query_.cpu = any_cpu;
  if (const std::optional<std::string> fault = fault_in(query_)) {
    notes_.push_back("Your preset files give no metrics here: " + *fault);
    query_.flags = TARE_QUERY_NO_USER_PRESETS;
  }
  if (!has_one_cpu_ || trim(cpu).empty()) return;
  query_.cpu = cpu.c_str();
  if (fault_in(query_)) query_.cpu = any_cpu;
}

// Threads that stored none may have had a CPU for which it is wrong.
bool MetricChoice::has_one_formula(const StoredMetric &stored) const {
  return !stored.differs && (has_one_cpu_ || stored.threads >= profile_.threads);
}

Metric MetricChoice::from_file(const StoredMetric &stored) {
  const std::string name(formula_label(stored.name));
  tare_query without_definitions{};
  without_definitions.cpu = any_cpu;
  without_definitions.flags = TARE_QUERY_NO_USER_PRESETS;
  std::optional<Formula> formula;
  try {
    if (has_one_formula(stored)) {
      formula = Formula::of("stored = " + stored.formula, counted_, without_definitions);
    }
  } catch (const Error &) {
    notes_.push_back(fmt::format("The formula of {} is damaged.", in_quotes(name)));
  }
  return {profile_, name, stored.unit, std::move(formula)};
}

Metric MetricChoice::from_presets(const Formula &formula) const {
  return {profile_, formula->name, formula->unit, formula};
}

std::vector<Metric> MetricChoice::available() {
  std::vector<Metric> metrics;
  const auto add = [&metrics](Metric metric) {
    if (!has_name(metrics, metric.name)) metrics.push_back(std::move(metric));
  };
  for (const StoredMetric &stored : profile_.stored_metrics) add(from_file(stored));
  for (const Formula &formula : Formula::all(counted_, query_)) add(from_presets(formula));
  return metrics;
}

std::vector<Metric> MetricChoice::named(const std::vector<std::string> &lists) {
  const std::vector<StoredMetric> &stored = profile_.stored_metrics;
  std::vector<std::string> labels;
  labels.reserve(stored.size());
  for (const StoredMetric &each : stored) labels.emplace_back(formula_label(each.name));

  std::vector<Metric> metrics;
  for (const std::string &text : metrics_in(lists, query_, labels)) {
    const std::string label(formula_label(text));
    // A formula that adds up is counted as an event, under its whole text.
    const bool is_event = label != text && std::count(counted_.begin(), counted_.end(), text);
    if (is_event || has_name(metrics, label)) continue;
    const auto known = std::find_if(stored.begin(), stored.end(), [&](const StoredMetric &each) {
      return each.name == text || formula_label(each.name) == text;
    });
    try {
      metrics.push_back(known != stored.end() ? from_file(*known)
                                              : from_presets(Formula::of(text, counted_, query_)));
    } catch (const Error &error) {
      throw Error(error.what(), exit_usage);
    }
  }
  return metrics;
}

std::vector<std::string> MetricChoice::notes_on(const std::vector<Metric> &metrics) const {
  std::vector<std::string> notes = notes_;
  for (const StoredMetric &stored : profile_.stored_metrics) {
    const std::string name(formula_label(stored.name));
    if (has_one_formula(stored) || !has_name(metrics, name)) continue;
    notes.push_back(
        fmt::format("{} is missing, as the processes do not share a formula for it. Report their "
                    "files one at a time.",
                    in_quotes(name)));
  }
  for (const Metric &metric : metrics) {
    // One that the program could not count has a note already, with the cause.
    const bool was_refused = std::any_of(
        profile_.events.begin(), profile_.events.end(),
        [&metric](const Event &event) { return formula_label(event.name) == metric.name; });
    if (*metric.missing() && !was_refused) {
      notes.push_back(fmt::format(
          "{} is missing, as not all its events were counted. Add these to `tare run -e`: {}",
          in_quotes(metric.name), metric.missing()));
    }
    if (!metric.mixes_scopes() || profile_.threads == 1) continue;
    notes.push_back(
        fmt::format("{} sets a region's counts against the whole machine's. It is missing for a "
                    "thread or rank that shared its machine, and for a region that other threads "
                    "worked beside or that its threads ran in turns.",
                    in_quotes(metric.name)));
  }
  return notes;
}

}  // namespace tare::cli::report
