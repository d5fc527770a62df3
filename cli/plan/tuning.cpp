#include "plan/tuning.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "record/figures.h"
#include "support/table.h"
#include "support/text.h"

namespace tare::cli::sampling {
namespace {

std::string first_cpu_fact(const std::string &name) {
  std::string line;
  std::getline(std::ifstream("/sys/devices/system/cpu/cpu0/" + name), line);
  return line;
}

// The CPUs in a mask such as "00ff,0000000f".
uint64_t cpus_in_mask(const std::string &mask) {
  uint64_t count = 0;
  for (const std::string_view word : split(mask, ',')) {
    count += static_cast<uint64_t>(
        __builtin_popcountl(std::strtoul(std::string(word).c_str(), nullptr, 16)));
  }
  return std::max<uint64_t>(count, 1);
}

std::optional<uint64_t> last_level_share() {
  std::optional<uint64_t> share;
  const uint64_t threads = cpus_in_mask(first_cpu_fact("topology/thread_siblings"));
  for (int index = 0;; index++) {
    const std::string folder = fmt::format("cache/index{}/", index);
    const uint64_t kib = std::strtoull(first_cpu_fact(folder + "size").c_str(), nullptr, 10);
    if (!kib) return share;
    const uint64_t cores = cpus_in_mask(first_cpu_fact(folder + "shared_cpu_map")) / threads;
    share = kib * 1024 / std::max<uint64_t>(cores, 1);
  }
}

// In turn: the fewest losses, a time within 1% of the best, a ring within the core's share of the
// cache, wake-ups within a quarter of the fewest, and the smallest ring.
size_t recommend(const Tuning &tuning) {
  std::vector<const SampledRun *> left;
  left.reserve(tuning.runs.size());
  for (const SampledRun &run : tuning.runs) left.push_back(&run);
  const auto keep_near_best = [&left](double tolerance, auto measure) {
    double best = measure(*left[0]);
    for (const SampledRun *run : left) best = std::min(best, measure(*run));
    const auto is_worse = [&](const SampledRun *run) {
      return measure(*run) > best * (1 + tolerance);
    };
    left.erase(std::remove_if(left.begin(), left.end(), is_worse), left.end());
  };
  keep_near_best(0, [](const SampledRun &run) { return static_cast<double>(run.totals.lost); });
  keep_near_best(0.01, [](const SampledRun &run) { return run.elapsed_ns; });
  keep_near_best(0, [&](const SampledRun &run) {
    return run.ring_bytes > tuning.cache_share.value_or(UINT64_MAX) ? 1.0 : 0.0;
  });
  keep_near_best(0.25,
                 [](const SampledRun &run) { return static_cast<double>(run.totals.drains); });
  keep_near_best(0, [](const SampledRun &run) { return static_cast<double>(run.ring_bytes); });
  return static_cast<size_t>(left[0] - tuning.runs.data());
}

std::string options_for(const Tuning &tuning) {
  const SampledRun &run = tuning.runs[tuning.recommended];
  const bool unbatched = run.mechanism != tuning.runs[0].mechanism;
  return fmt::format("--ring {}K --watermark {}K{}", run.ring_bytes >> 10,
                     run.watermark_bytes >> 10, unbatched ? " --unbatched" : "");
}

}  // namespace

Tuning tune_buffer(Runner &runner, tare_sampler_options options, bool can_batch) {
  Tuning tuning;
  tuning.cache_share = last_level_share();
  for (int pass = 0; pass < (can_batch ? 2 : 1); pass++) {
    if (pass) options.flags |= TARE_SAMPLE_UNBATCHED;
    for (const uint64_t kib : {16, 128, 512, 4096}) {
      options.ring_bytes = kib << 10;
      for (const uint64_t part : {8, 2}) {
        options.watermark_bytes = options.ring_bytes / part;
        tuning.runs.push_back(runner.sampled(options, true));
      }
      if (tuning.runs.back().ring_bytes < options.ring_bytes) break;  // no more may be locked
    }
  }
  tuning.recommended = recommend(tuning);
  return tuning;
}

std::string tuning_text(const Tuning &tuning) {
  std::vector<Column> columns = {{"", Align::left}};
  for (const char *title :
       {"ring", "wake at", "batched", "time", "wake-ups", "written", "lost", "cache misses"}) {
    columns.push_back({title, Align::right});
  }
  Table table(columns);
  const auto size = [](uint64_t bytes) { return size_text(static_cast<double>(bytes)); };
  for (const SampledRun &run : tuning.runs) {
    table.add({&run == &tuning.runs[tuning.recommended] ? "*" : "", size(run.ring_bytes),
               size(run.watermark_bytes), run.mechanism == TARE_BY_BATCHED_PEBS ? "yes" : "no",
               duration(run.elapsed_ns), with_commas(static_cast<int64_t>(run.totals.drains)),
               size(run.bytes), with_commas(static_cast<int64_t>(run.totals.lost)),
               run.cache_misses ? with_commas(*run.cache_misses) : "not counted"});
  }
  return fmt::format("\n{}\n{}\nRecommended (*): {}\n", table.render(),
                     tuning.cache_share ? "A core's share of the last-level cache is " +
                                              size(*tuning.cache_share) + "."
                                        : "This machine does not give the size of its caches.",
                     options_for(tuning));
}

Json tuning_json(const Tuning &tuning) {
  Json runs = Json::array();
  for (const SampledRun &run : tuning.runs) {
    runs.push(Json::object({{"ring_bytes", run.ring_bytes},
                            {"watermark_bytes", run.watermark_bytes},
                            {"batched", run.mechanism == TARE_BY_BATCHED_PEBS},
                            {"elapsed_ns", run.elapsed_ns},
                            {"wakeups", run.totals.drains},
                            {"bytes_written", run.bytes},
                            {"lost", run.totals.lost},
                            {"cache_misses", run.cache_misses}}));
  }
  return Json::object({{"cache_share_bytes", tuning.cache_share},
                       {"runs", runs},
                       {"recommended", tuning.recommended},
                       {"options", options_for(tuning)}});
}

}  // namespace tare::cli::sampling
