#include "report/teams.h"

#include <algorithm>
#include <string_view>

namespace tare::cli::report {
namespace {

// The names are those of hooks/openmp.
bool is_barrier(std::string_view name) {
  return name == "omp barrier" || name == "omp barrier at end";
}

bool is_parallel_region(std::string_view name) {
  return name.substr(0, 4) == "omp " && !is_barrier(name);
}

bool has_unfinished_call(const tare_region_path &path) {
  return path.open || path.abandoned || path.inherited;
}

Amount inclusive_of(const tare_region_path &path, const tare_region_value &value) {
  if (value.status == TARE_NOT_COUNTED || value.net < 0) return {0, 0, 0, Status::partial};
  const bool is_exact = value.status == TARE_EXACT && !has_unfinished_call(path);
  return {value.net, value.raw, std::max(0.0, value.noise),
          is_exact ? Status::exact : Status::estimated};
}

// For each path that `takes`, the sum of the nearest paths inside it that `gives`.
template <typename Takes, typename Gives>
std::vector<Amount> sums_inside(const Record &record, Takes takes, Gives gives) {
  std::vector<Amount> sums;
  for (size_t i = record.paths.size(); i-- > 0;) {
    const auto &[path, first] = record.paths[i];
    const auto parent = static_cast<size_t>(path.parent);
    if (path.parent < 0 || !takes(parent)) continue;
    sums.resize(record.values.size(), Amount::zero());
    const bool is_given = gives(path);
    for (size_t column = 0; column < record.threads[path.thread].columns.size(); column++) {
      sums.at(record.paths[parent].first_value + column)
          .add(is_given ? inclusive_of(path, *record.values[first + column])
                        : sums[first + column]);
    }
  }
  return sums;
}

}  // namespace

bool is_only_borrowed(const tare_region_path &path) {
  return path.borrowed && !path.calls && !has_unfinished_call(path);
}

TeamCounts team_counts_of(const Record &record) {
  std::vector<bool> is_parallel;
  is_parallel.reserve(record.paths.size());
  for (const PathRecord &path : record.paths) {
    const int64_t parent = path.facts.parent;
    is_parallel.push_back(is_parallel_region(path.facts.name) ||
                          (parent >= 0 && is_parallel[static_cast<size_t>(parent)]));
  }
  return {sums_inside(
              record, [&](size_t path) -> bool { return is_parallel[path]; },
              [](const tare_region_path &path) { return path.calls && is_barrier(path.name); }),
          sums_inside(
              record, [&](size_t path) { return record.paths[path].facts.borrowed != 0; },
              [](const tare_region_path &path) { return !is_only_borrowed(path); })};
}

}  // namespace tare::cli::report
