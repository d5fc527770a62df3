#include "profile/views/sample_total.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tare::cli::profile {
namespace {

// Below this, the total and the samples differ merely by when each was started and stopped.
constexpr double least_unsampled_share = 0.01;
constexpr double deviations = 3;

struct Shortfall {
  double weight;  // by which the samples miss the total
  bool is_complete;
};

Shortfall shortfall_in_time(const Capture &capture) {
  const tare_sample_totals &totals = capture.recording.totals();
  const Coverage &coverage = capture.coverage;
  const bool was_counted =
      totals.events != TARE_MISSING && totals.coverage >= 1 && coverage.gap_count() == 0;
  double total = was_counted ? totals.events : static_cast<double>(totals.cpu_ns);
  // The totals of a recording that was cut short may lag.
  if (capture.recording.ending() != TARE_ENDING_COMPLETE || total == 0)
    total = std::max(total, coverage.cpu_ns() + coverage.periods_without_span());
  return {total - capture.weight, total > 0};
}

// The counter is scaled as the samples are, or a difference between phases would pass for a loss.
Shortfall shortfall_in_events(const Capture &capture) {
  const tare_sample_totals &totals = capture.recording.totals();
  const Coverage &coverage = capture.coverage;
  if (coverage.gap_count() == 0 && totals.events != TARE_MISSING &&
      coverage.share(TARE_ROLE_TOTAL) == 1) {
    return {static_cast<double>(totals.events) - capture.weight, true};
  }
  double missed = 0, counted_cpu_ns = 0;
  for (const SampledSpan &span : coverage.sampled_spans()) {
    if (span.events == TARE_MISSING) continue;
    missed += (span.events - span.periods) * span.scale;
    counted_cpu_ns += span.cpu_ns * span.scale;
  }
  const double filled_cpu_ns = coverage.cpu_ns() - coverage.unfilled_cpu_ns();
  if (filled_cpu_ns <= 0) return {missed, false};
  // A gap that no sample stands for is taken to have the mean rate of events.
  missed += (capture.weight + missed) * coverage.unfilled_cpu_ns() / filled_cpu_ns;
  return {missed, counted_cpu_ns >= (1 - least_unsampled_share) * filled_cpu_ns};
}

// A thread's own event fires at every period, so its samples are off by one in each burst. Whether
// a CPU's event meets the program is chance, for every sample.
double deviation_of_weight(const Capture &capture) {
  double squares = 0;
  double heaviest = capture.samples ? 0 : capture.recording.totals().period;
  for (const Thread &thread : capture.threads) {
    for (const Sample &sample : thread.samples) {
      const auto weight = static_cast<double>(sample.weight);
      squares += weight * weight;
      heaviest = std::max(heaviest, weight);
    }
  }
  if (capture.recording.samples_whole_cpus()) return std::max(heaviest, std::sqrt(squares));
  squares = 0;
  for (const SampledSpan &span : capture.coverage.sampled_spans()) {
    if (span.scale > 1 && span.samples)
      squares += std::pow(span.scale * span.periods / span.samples, 2);
  }
  return std::max(heaviest, std::sqrt(squares));
}

std::vector<std::string> causes_in(const Capture &capture) {
  const Recording &recording = capture.recording;
  std::vector<std::string> causes;
  if (!recording.has(TARE_SAMPLE_KERNEL) && recording.periods_are_ns())
    causes.emplace_back("time in the kernel, which was not sampled");
  if (!recording.samples_whole_cpus() &&
      (capture.threads.size() > 1 || capture.coverage.gap_count()))
    causes.emplace_back("threads and processes that ran for less than a period");
  if (capture.throttles) causes.emplace_back("what ran while sampling was throttled");
  if (capture.lost || !capture.holes.empty()) causes.emplace_back("samples that were lost");
  if (capture.coverage.unfilled_cpu_ns() > 0)
    causes.emplace_back("gaps with no samples beside them");
  return causes;
}

std::string meaning_of(const Recording &recording, bool is_complete) {
  if (!is_complete) return "that the samples stand for";
  if (recording.periods_are_ns()) return "of CPU time, in user and kernel mode";
  return recording.has(TARE_SAMPLE_KERNEL) ? "events in user and kernel mode"
                                           : "events in user mode; the kernel's are not counted";
}

}  // namespace

SampleTotal sample_total_of(const Capture &capture) {
  const Recording &recording = capture.recording;
  const Shortfall shortfall =
      recording.periods_are_ns() ? shortfall_in_time(capture) : shortfall_in_events(capture);
  const bool is_real = shortfall.weight > least_unsampled_share * capture.weight &&
                       shortfall.weight > deviations * deviation_of_weight(capture);
  const auto unsampled =
      static_cast<uint64_t>(is_real ? std::min(shortfall.weight + 0.5, 0x1p62) : 0);
  SampleTotal whole{capture.weight + unsampled, unsampled,
                    meaning_of(recording, shortfall.is_complete), causes_in(capture),
                    shortfall.is_complete};
  if (unsampled && whole.causes.empty())
    whole.causes.emplace_back(
        "samples that came late or never, as when a hypervisor takes the CPU");
  return whole;
}

ShortStacks short_stacks_of(const Capture &capture) {
  ShortStacks stacks;
  for (const Thread &thread : capture.threads) {
    for (const Sample &sample : thread.samples) {
      if (sample.flags & TARE_STACK_TOO_DEEP) {
        stacks.truncated += sample.weight;
      } else if (sample.flags & TARE_STACK_NOT_UNWOUND) {
        stacks.not_unwound += sample.weight;
      }
    }
  }
  return stacks;
}

std::string coverage_text(double share) {
  if (share > 0 && share < 0.001) return "under 0.1%";
  return fmt::format("{:.1f}%", share < 1 ? std::min(100 * share, 99.9) : 100);
}

}  // namespace tare::cli::profile
