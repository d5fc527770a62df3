#include "stat/selection.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/errors.h"
#include "support/formulas.h"
#include "support/text.h"

namespace tare::cli::totals {
namespace {

// What each further -d adds, as in perf.
const char *const details[] = {
    "L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
    "L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
    "L1-dcache-prefetches,L1-dcache-prefetch-misses"};

Catalog describe(const std::string &list, bool with_kernel) {
  tare_query query{};
  query.flags =
      TARE_QUERY_NO_PROBES | TARE_QUERY_EXPAND_GLOBS | (with_kernel ? TARE_QUERY_WITH_KERNEL : 0);
  try {
    return Catalog::describe(list, query);
  } catch (const Error &error) {
    throw Error(error.what(), exit_usage);
  }
}

}  // namespace

std::string whole_list(const Request &request) {
  std::vector<std::string> lists = request.event_lists;
  for (std::string &metric : metrics_in(request.metric_groups, {})) {
    lists.push_back(std::move(metric));
  }
  if (request.no_default_events) return join(lists, ",");
  if (request.event_lists.empty() && request.metric_groups.empty()) {
    lists.emplace_back(request.whole_cpus ? "cpu-clock" : "task-clock");
    lists.emplace_back(
        "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses");
  }
  lists.insert(lists.end(), details,
               details + std::min<size_t>(request.detail, std::size(details)));
  return join(lists, ",");
}

Catalog encode(const std::string &list, bool with_kernel) {
  Catalog catalog = describe(list, with_kernel);
  std::vector<std::string> faults;
  for (const Entry &entry : catalog.entries()) {
    if (entry.availability != TARE_UNKNOWN_NAME) continue;
    faults.push_back(as_sentence(fmt::format("cannot count \"{}\": {}", entry.name, entry.cause)));
  }
  if (!faults.empty()) throw Error(join(faults, "\n"), exit_usage);
  return catalog;
}

}  // namespace tare::cli::totals
