#include "doctor/validation/read_cost.h"

#include <algorithm>
#include <chrono>

#include "support/counter_set.h"
#include "support/statistics.h"

namespace tare::cli::validation {
namespace {

ReadCost time_reads_with(const std::string &events, uint64_t flags) {
  constexpr int batches = 15, reads = 200;
  tare_options options{};
  options.flags = flags | TARE_REQUIRE_ALL | TARE_PINNED;
  const CounterSet counters(events, options);
  tare_set *set = counters.get();
  std::vector<int64_t> values(counters.details().size());
  std::vector<double> means;
  check(tare_start(set));
  for (int batch = 0; batch < batches; batch++) {
    const auto began = std::chrono::steady_clock::now();
    for (int i = 0; i < reads; i++) tare_read(set, values.data());
    const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - began;
    means.push_back(took.count() / reads);
  }
  std::sort(means.begin(), means.end());
  return {tare_path_name(counters.details().at(0).path), quantile(means, 0.5)};
}

}  // namespace

std::vector<ReadCost> time_reads(const std::string &events) {
  try {
    const ReadCost usual = time_reads_with(events, 0);
    if (std::string_view(usual.path) == tare_path_name(TARE_PATH_SYSCALL)) return {usual};
    return {usual, time_reads_with(events, TARE_SYSCALL_READS)};
  } catch (const Error &) {
    return {};  // the presets for these events have the cause
  }
}

}  // namespace tare::cli::validation
