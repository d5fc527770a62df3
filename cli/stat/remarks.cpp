// The units are those that perf prints, since scripts match them.
#include <linux/perf_event.h>

#include "stat/report.h"

namespace tare::cli::totals {
namespace {

struct Ratio {
  uint64_t type, numerator, denominator;
  const char *unit;
  bool is_percentage;
};

constexpr Ratio load_misses(uint64_t cache, const char *unit) {
  const uint64_t loads = cache | PERF_COUNT_HW_CACHE_OP_READ << 8;
  return {PERF_TYPE_HW_CACHE, loads | PERF_COUNT_HW_CACHE_RESULT_MISS << 16, loads, unit, true};
}

constexpr Ratio ratios[] = {
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, "insn per cycle",
     false},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
     "of all branches", true},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES,
     "of all cache refs", true},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, PERF_COUNT_HW_CPU_CYCLES,
     "frontend cycles idle", true},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND, PERF_COUNT_HW_CPU_CYCLES,
     "backend cycles idle", true},
    load_misses(PERF_COUNT_HW_CACHE_L1D, "of all L1-dcache accesses"),
    load_misses(PERF_COUNT_HW_CACHE_L1I, "of all L1-icache accesses"),
    load_misses(PERF_COUNT_HW_CACHE_LL, "of all LL-cache accesses"),
    load_misses(PERF_COUNT_HW_CACHE_DTLB, "of all dTLB cache accesses"),
    load_misses(PERF_COUNT_HW_CACHE_ITLB, "of all iTLB cache accesses"),
};

template <typename Match>
std::optional<double> find_divisor(const Row &of, const Report &report, Match matches) {
  for (const Row &row : report.rows) {
    if (row.event.cgroup != of.event.cgroup) continue;
    if (row.amount > 0 && matches(row.event.identity)) return static_cast<double>(*row.amount);
  }
  return std::nullopt;
}

Remark as_rate(double per_second) {
  if (per_second >= 1e9) return {per_second / 1e9, "G/sec", 3, false};
  if (per_second >= 1e6) return {per_second / 1e6, "M/sec", 3, false};
  if (per_second >= 1e3) return {per_second / 1e3, "K/sec", 3, false};
  return {per_second, "/sec", 3, false};
}

std::optional<Remark> remark_on(const Row &row, const Report &report) {
  const EventIdentity &identity = row.event.identity;
  const auto amount = static_cast<double>(*row.amount);
  if (identity.is_clock()) return Remark{amount / 1e3 / report.seconds, "CPUs utilized", 3, false};
  if (row.event.is_metric || !row.event.unit.empty()) return std::nullopt;

  for (const Ratio &ratio : ratios) {
    if (!identity.is(ratio.type, ratio.numerator)) continue;
    const std::optional<double> divisor =
        find_divisor(row, report, [&](const EventIdentity &other) {
          return other.is(ratio.type, ratio.denominator) && other.domain == identity.domain;
        });
    if (!divisor) continue;
    return Remark{amount / *divisor * (ratio.is_percentage ? 100 : 1), ratio.unit, 2,
                  ratio.is_percentage};
  }

  const auto msec =
      find_divisor(row, report, [](const EventIdentity &other) { return other.is_clock(); });
  if (!msec) return std::nullopt;
  if (identity.is(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES)) {
    return Remark{amount / *msec / 1e6, "GHz", 3, false};
  }
  return as_rate(amount / *msec * 1e3);
}

}  // namespace

void add_remarks(Report &report) {
  for (Row &row : report.rows) {
    if (row.amount && report.seconds > 0) row.remark = remark_on(row, report);
  }
}

}  // namespace tare::cli::totals
