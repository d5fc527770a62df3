#include "report/metrics.h"

#include <algorithm>
#include <cctype>

#include "support/text.h"

namespace tare::cli::report {
namespace {

struct Definition {
  const char *name;
  bool in_percent;
  const char *numerators;  // names for the same thing, in lower case with "-" for "_"
  const char *denominators;
};

constexpr const char *cycle_names = "cycles cpu-cycles papi-tot-cyc";

// One that `tare list` has too keeps that name and unit.
constexpr Definition definitions[] = {
    {"ipc", false, "instructions papi-tot-ins", cycle_names},
    {"ghz", false, cycle_names, "task-clock"},
    {"cpu_use", true, "task-clock", "elapsed"},
    {"branch_miss_ratio", true, "branch-misses papi-br-msp",
     "branches branch-instructions papi-br-ins"},
    {"cache_miss_ratio", true, "cache-misses", "cache-references"},
    {"l1d_load_miss_ratio", true, "l1-dcache-load-misses", "l1-dcache-loads"},
    {"l1d_miss_ratio", true, "papi-l1-dcm", "papi-l1-dca"},
    {"l2_miss_ratio", true, "papi-l2-tcm", "papi-l2-tca"},
    {"l3_miss_ratio", true, "papi-l3-tcm", "papi-l3-tca"},
    {"llc_load_miss_ratio", true, "llc-load-misses", "llc-loads"},
    {"dtlb_load_miss_ratio", true, "dtlb-load-misses", "dtlb-loads"},
    {"frontend_stall_ratio", true, "stalled-cycles-frontend idle-cycles-frontend", cycle_names},
    {"backend_stall_ratio", true, "stalled-cycles-backend idle-cycles-backend", cycle_names},
};

struct Spelling {
  std::string base;
  std::string modifiers;  // ":k" for example. User mode is the default, so ":u" is left out.
};

Spelling spelling_of(const Event &event) {
  std::string name = event.name;
  for (char &letter : name) {
    letter = letter == '_' ? '-' : static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  }
  const size_t colon = std::min(name.find(':'), name.size());
  const std::string modifiers = name.substr(colon);
  return {name.substr(0, colon), modifiers == ":u" ? "" : modifiers};
}

bool is_one_of(const Spelling &spelling, const char *names) {
  const std::vector<std::string_view> all = split(names, ' ');
  return std::find(all.begin(), all.end(), spelling.base) != all.end();
}

}  // namespace

std::optional<Ratio> Metric::of(const Tally &tally) const {
  const Amount above = tally.value(numerator).inclusive, below = tally.value(denominator).inclusive;
  if (!above.whole() || !below.whole() || below.net == 0 || below.within_noise()) return {};
  return Ratio{
      (in_percent ? 100 : 1) * static_cast<double>(above.net) / static_cast<double>(below.net),
      above.status == Status::estimated || below.status == Status::estimated, above.within_noise()};
}

std::vector<Metric> metrics_of(const RegionProfile &profile, const std::vector<size_t> &chosen) {
  std::vector<std::pair<size_t, Spelling>> counted;
  for (const size_t event : chosen) {
    if (profile.events[event].counting_threads == 0) continue;
    counted.emplace_back(event, spelling_of(profile.events[event]));
  }

  std::vector<Metric> metrics;
  for (const Definition &definition : definitions) {
    for (const auto &[numerator, above] : counted) {
      if (!is_one_of(above, definition.numerators)) continue;
      for (const auto &[denominator, below] : counted) {
        if (!is_one_of(below, definition.denominators) || above.modifiers != below.modifiers) {
          continue;
        }
        const std::string name = definition.name + above.modifiers;
        if (std::none_of(metrics.begin(), metrics.end(),
                         [&name](const Metric &metric) { return metric.name == name; })) {
          metrics.push_back({name, definition.in_percent, numerator, denominator});
        }
      }
    }
  }
  return metrics;
}

}  // namespace tare::cli::report
