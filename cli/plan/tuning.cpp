#include "plan/tuning.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "record/figures.h"
#include "support/files.h"
#include "support/table.h"
#include "support/text.h"

namespace tare::cli::sampling {
namespace {

std::string first_cpu_fact(const std::string &name) {
  return first_line_of("/sys/devices/system/cpu/cpu0/" + name);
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

// Fewer could not tell a setting's effect from chance.
constexpr int least_rounds = 3;

// A loss in any run shows that the setting can lose.
uint64_t most_lost(const Candidate &candidate) {
  uint64_t most = 0;
  for (const SampledRun &run : candidate.runs) most = std::max<uint64_t>(most, run.totals.lost);
  return most;
}

using Candidates = std::vector<const Candidate *>;

// Drops those whose measure is above the best by more than a share of that, and more than `noise`.
template <typename Measure>
void keep_near_best(Candidates &left, double share, double noise, Measure measure) {
  const auto of = [&](const Candidate *candidate) {
    return static_cast<double>(measure(*candidate));
  };
  double best = of(left[0]);
  for (const Candidate *candidate : left) best = std::min(best, of(candidate));
  const double limit = best + std::max(best * share, noise);
  const auto is_worse = [&](const Candidate *candidate) { return of(candidate) > limit; };
  left.erase(std::remove_if(left.begin(), left.end(), is_worse), left.end());
}

// The most by which a measure differs between two runs of one setting.
template <typename Measure>
double noise_of(const Candidates &candidates, Measure measure) {
  double noise = 0;
  for (const Candidate *candidate : candidates) {
    const auto [least, most] =
        std::minmax_element(candidate->runs.begin(), candidate->runs.end(),
                            [&](const auto &a, const auto &b) { return measure(a) < measure(b); });
    noise = std::max(noise, static_cast<double>(measure(*most) - measure(*least)));
  }
  return noise;
}

// In turn: the fewest losses, a time within 1% of the best, a ring within the core's share of the
// cache, wake-ups within a quarter of the fewest, and the smallest ring. Noise decides nothing.
void recommend(Tuning &tuning) {
  Candidates left;
  left.reserve(tuning.candidates.size());
  for (const Candidate &candidate : tuning.candidates) left.push_back(&candidate);
  tuning.noise_ns = noise_of(left, [](const SampledRun &run) { return run.elapsed_ns; });
  const auto keep_quickest = [&tuning](Candidates &candidates) {
    keep_near_best(candidates, 0.01, tuning.noise_ns,
                   [](const Candidate &candidate) { return candidate.median().elapsed_ns; });
  };
  Candidates quickest = left;
  keep_quickest(quickest);
  tuning.times_differ = quickest.size() < left.size();

  keep_near_best(left, 0, 0, most_lost);
  keep_quickest(left);
  keep_near_best(left, 0, 0, [&tuning](const Candidate &candidate) {
    return candidate.median().ring_bytes > tuning.cache_share.value_or(UINT64_MAX);
  });
  // Wake-ups range from one to thousands, so only the noise of those near the fewest applies.
  const auto wakeups = [](const Candidate &candidate) { return candidate.median().totals.drains; };
  Candidates calmest = left;
  keep_near_best(calmest, 0.25, 0, wakeups);
  const double noise = noise_of(calmest, [](const SampledRun &run) { return run.totals.drains; });
  keep_near_best(left, 0.25, noise, wakeups);
  keep_near_best(left, 0, 0,
                 [](const Candidate &candidate) { return candidate.median().ring_bytes; });
  tuning.recommended = static_cast<size_t>(left[0] - tuning.candidates.data());
}

std::string options_for(const Tuning &tuning) {
  const SampledRun &run = tuning.candidates[tuning.recommended].median();
  std::string text =
      fmt::format("--ring {}K --watermark {}K", run.ring_bytes >> 10, run.watermark_bytes >> 10);
  if (run.batch == tuning.candidates[0].median().batch) return text;
  return run.batch ? fmt::format("{} --batch {}", text, run.batch) : text + " --unbatched";
}

std::vector<Candidate> first_round(Runner &runner, const tare_sampler_options &given) {
  std::vector<Candidate> candidates;
  // Returns the ring that was granted.
  const auto add = [&](const tare_sampler_options &options) {
    candidates.push_back({options, {runner.sampled_once(options, true)}});
    return candidates.back().runs[0].ring_bytes;
  };
  tare_sampler_options options = given;
  uint64_t granted = 0;
  for (const uint64_t kib : {16, 128, 512, 4096}) {
    options.ring_bytes = kib << 10;
    if (options.ring_bytes <= granted) continue;  // a batch needed that much already
    for (const uint64_t part : {8, 2}) {
      options.watermark_bytes = options.ring_bytes / part;
      granted = add(options);
    }
    if (granted < options.ring_bytes) break;  // no more may be locked
  }
  if (!given.batch) return candidates;
  // A deeper batch would leave the recorder less time before the CPU's buffer is full.
  options = given;
  for (const uint64_t part : {2, 4, 16}) {
    options.batch = given.batch / part;
    if (options.batch) add(options);
  }
  options.batch = 0;
  options.flags |= TARE_SAMPLE_UNBATCHED;
  add(options);
  return candidates;
}

std::string noise_text(const Tuning &tuning) {
  return wrap(fmt::format(
      "Each row is the median of {} runs, with the most that any lost. Runs of one setting differ "
      "by up to {}. {}",
      tuning.candidates[0].runs.size(), duration(tuning.noise_ns),
      tuning.times_differ
          ? "Times that are closer than that, or than 1%, count as equal."
          : "No setting is quicker by more than that and 1%, so the choice rests on losses, the "
            "cache and wake-ups."));
}

}  // namespace

Tuning tune_buffer(Runner &runner, const tare_sampler_options &options) {
  Tuning tuning;
  tuning.cache_share = last_level_share();
  // The settings take turns, so that a drift of the machine's speed shows as noise.
  tuning.candidates = first_round(runner, options);
  for (int round = 1; round < std::max(runner.repeats(), least_rounds); round++) {
    for (Candidate &candidate : tuning.candidates) {
      candidate.runs.push_back(runner.sampled_once(candidate.options, true));
    }
  }
  for (Candidate &candidate : tuning.candidates) {
    std::sort(candidate.runs.begin(), candidate.runs.end(),
              [](const SampledRun &a, const SampledRun &b) { return a.elapsed_ns < b.elapsed_ns; });
  }
  recommend(tuning);
  return tuning;
}

std::string tuning_text(const Tuning &tuning) {
  std::vector<Column> columns = {{"", Align::left}};
  for (const char *title :
       {"ring", "wake at", "batch", "time", "wake-ups", "written", "lost", "cache misses"}) {
    columns.push_back({title, Align::right});
  }
  Table table(columns);
  const auto size = [](uint64_t bytes) { return size_text(static_cast<double>(bytes)); };
  for (const Candidate &candidate : tuning.candidates) {
    const SampledRun &run = candidate.median();
    table.add({&candidate == &tuning.candidates[tuning.recommended] ? "*" : "",
               size(run.ring_bytes), size(run.watermark_bytes),
               run.batch ? with_commas(run.batch) : "none", duration(run.elapsed_ns),
               with_commas(run.totals.drains), size(run.bytes), with_commas(most_lost(candidate)),
               run.cache_misses ? with_commas(*run.cache_misses) : "not counted"});
  }
  return fmt::format("\n{}\n{}{}\nRecommended (*): {}\n", table.render(), noise_text(tuning),
                     tuning.cache_share ? "A core's share of the last-level cache is " +
                                              size(*tuning.cache_share) + "."
                                        : "This machine does not give the size of its caches.",
                     options_for(tuning));
}

Json tuning_json(const Tuning &tuning) {
  Json runs = Json::array();
  for (const Candidate &candidate : tuning.candidates) {
    const SampledRun &run = candidate.median();
    runs.push(Json::object({{"ring_bytes", run.ring_bytes},
                            {"watermark_bytes", run.watermark_bytes},
                            {"batched", run.batch > 0},
                            {"batch", run.batch},
                            {"elapsed_ns", run.elapsed_ns},
                            {"wakeups", run.totals.drains},
                            {"bytes_written", run.bytes},
                            {"lost", most_lost(candidate)},
                            {"cache_misses", run.cache_misses}}));
  }
  return Json::object({{"cache_share_bytes", tuning.cache_share},
                       {"runs", runs},
                       {"rounds", tuning.candidates[0].runs.size()},
                       {"noise_ns", tuning.noise_ns},
                       {"times_differ", tuning.times_differ},
                       {"recommended", tuning.recommended},
                       {"options", options_for(tuning)}});
}

}  // namespace tare::cli::sampling
