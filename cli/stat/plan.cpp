#include "stat/plan.h"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "stat/passes.h"
#include "support/catalog.h"
#include "support/counter_set.h"
#include "support/formulas.h"
#include "support/text.h"

namespace tare::cli::totals {
namespace {

Catalog encode(const std::string &list, bool with_kernel) {
  tare_query query{};
  query.flags = TARE_QUERY_NO_PROBES | (with_kernel ? TARE_QUERY_WITH_KERNEL : 0);
  try {
    return Catalog::describe(list, query);
  } catch (const Error &error) {
    throw Error(error.what(), exit_usage);
  }
}

std::string whole_list(const Request &request) {
  std::vector<std::string> lists = request.event_lists;
  for (std::string &metric : metrics_in(request.metric_groups, {})) {
    lists.push_back(std::move(metric));
  }
  if (!request.event_lists.empty() || !request.metric_groups.empty()) return join(lists, ",");
  return fmt::format(
      "{},context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses",
      request.whole_cpus ? "cpu-clock" : "task-clock");
}

void refuse_unknown_names(const Catalog &catalog) {
  std::vector<std::string> faults;
  for (const Entry &entry : catalog.entries()) {
    if (entry.availability != TARE_UNKNOWN_NAME) continue;
    faults.push_back(as_sentence(fmt::format("cannot count \"{}\": {}", entry.name, entry.cause)));
  }
  if (!faults.empty()) throw Error(join(faults, "\n"), exit_usage);
}

bool is_formula(const Entry &entry) {
  return entry.kind == TARE_KIND_METRIC;
}

bool follows_tasks(const Entry &entry) {
  const auto counts = [](const tare_operand &operand) {
    return std::strcmp(operand.canonical, "duration_time") != 0;
  };
  return std::count_if(entry.operands.begin(), entry.operands.end(), counts) > 0 &&
         (!entry.is_system_wide || is_formula(entry));
}

// Each process has a set of its own, and the sum of two ratios is no ratio.
void refuse_what_cannot_be_added(const Catalog &catalog) {
  for (const Entry &entry : catalog.entries()) {
    if (entry.error || (entry.is_additive && !entry.is_system_wide)) continue;
    throw UsageError(
        fmt::format("\"{}\" cannot be added up over processes. Give -p one process.", entry.name));
  }
}

std::string modes_of(const Entry &entry) {
  std::string modes;
  for (const tare_operand &operand : entry.operands) {
    for (const char mode : {'u', 'k'}) modes += std::strchr(operand.modifiers, mode) ? mode : '-';
  }
  return modes;
}

Identity identify(const Entry &entry) {
  if (entry.operands.empty() || is_formula(entry)) return {};
  // On a hybrid CPU the upper half of a generic event's config chooses the PMU.
  const auto config_of = [](const tare_operand &operand) { return operand.config & UINT32_MAX; };
  Identity identity{entry.operands[0].type, config_of(entry.operands[0]), modes_of(entry)};
  for (const tare_operand &operand : entry.operands) {
    if (!identity.is(operand.type, config_of(operand))) return {};
    identity.domain += operand.pmu;
  }
  return identity;
}

// The name in `name = formula` or in perf's `pmu/...,name=NAME/`, or else all that was typed.
std::string label_of(const Entry &entry) {
  const std::vector<std::string_view> by_slashes = split(entry.name, '/');
  const size_t equals = by_slashes[0].find('=');
  if (is_formula(entry)) {
    const std::string_view label = trim(by_slashes[0].substr(0, equals));
    return equals == std::string_view::npos || label.empty() ? entry.name : std::string(label);
  }
  for (const std::string_view term : split(by_slashes.size() > 2 ? by_slashes[1] : "", ',')) {
    const std::vector<std::string_view> sides = split(term, '=');
    if (sides.size() == 2 && trim(sides[0]) == "name" && !trim(sides[1]).empty()) {
      return std::string(trim(sides[1]));
    }
  }
  return entry.name;
}

void mark_user_only(Plan &plan, const Catalog &counted, const Catalog &wanted) {
  for (size_t i = 0; i < plan.events.size(); i++) {
    if (modes_of(counted.entries()[i]) == modes_of(wanted.entries()[i])) continue;
    std::string &name = plan.events[i].name;
    name += name.back() == '/' ? "u" : ":u";
    plan.left_out_kernel = true;
  }
}

tare_options options_for(const Request &request, bool with_kernel) {
  tare_options options{};
  options.flags = TARE_ALLOW_MISSING | (with_kernel ? TARE_WITH_KERNEL : 0);
  if (request.whole_cpus) {
    options.scope = TARE_SCOPE_CPU;
    options.cpus = request.cpus ? request.cpus->c_str() : nullptr;
  } else {
    options.scope = TARE_SCOPE_PROCESS;
    options.flags |= TARE_WITH_CHILDREN | (request.counts_command() ? TARE_START_ON_EXEC : 0);
  }
  return options;
}

}  // namespace

bool Identity::is_clock() const {
  return is(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK) ||
         is(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
}

Plan make_plan(const Request &request) {
  const std::string list = whole_list(request);
  // Where nothing may be counted, leaving out the kernel would not help.
  const bool with_kernel =
      !why_not_countable("page-faults:k") || why_not_countable("page-faults:u");
  const Catalog catalog = encode(list, with_kernel);
  refuse_unknown_names(catalog);
  if (request.pids.size() > 1) refuse_what_cannot_be_added(catalog);

  Plan plan;
  plan.options = options_for(request, with_kernel);
  std::vector<std::string> names;
  for (const Entry &entry : catalog.entries()) {
    names.emplace_back(entry.name);
    plan.events.push_back({label_of(entry), entry.unit, identify(entry), entry.is_fractional != 0,
                           is_formula(entry), follows_tasks(entry)});
  }
  if (!with_kernel) mark_user_only(plan, catalog, encode(list, true));

  if (request.exact) {
    plan.passes = passes_that_fit(list, names, plan.options);
  } else {
    plan.passes = {{list, std::vector<size_t>(names.size())}};
    std::iota(plan.passes[0].events.begin(), plan.passes[0].events.end(), size_t{0});
  }
  return plan;
}

}  // namespace tare::cli::totals
