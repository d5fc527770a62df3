#include "profile/load/coverage.h"

#include <algorithm>
#include <cmath>

namespace tare::cli::profile {
namespace {

constexpr uint64_t stream_of_samples = 1;

// The CPU time of processes that have ended comes in ticks of 10 ms. Ten make a usable measure.
constexpr double least_coarse_cpu_ns = 100e6;
constexpr size_t most_spans_a_side = 64;

// Spread evenly over [0, 1), and the same whenever a sample is weighed.
double rounding_offset(uint64_t time) {
  constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  uint64_t mixed = time * golden_ratio;
  mixed = (mixed ^ mixed >> 32) * golden_ratio;
  return (static_cast<double>(mixed >> 54) + 0.5) / 1024;
}

// The cost is a model's, and switches and system calls still take some time of their own.
constexpr double most_cost_of_kernel = 0.75;

// All of the time, where nothing tells how much of it was the kernel's.
double kernel_ns_of(const Recording &recording, const SampledSpan &span) {
  if (recording.has(TARE_SAMPLE_KERNEL))
    return span.cpu_ns * span.kernel_periods / std::max(span.periods, 1.0);
  return std::max(0.0, span.cpu_ns - (recording.periods_are_ns() ? span.periods : 0));
}

}  // namespace

Coverage::Coverage(const Recording &recording, std::vector<tare_span> spans, uint64_t last_heard) {
  if (spans.empty()) return;
  std::stable_sort(spans.begin(), spans.end(), [](const tare_span &a, const tare_span &b) {
    return a.record.time < b.record.time;
  });
  uint64_t reached = std::min(spans[0].since, spans[0].record.time), last_streams = 0;
  for (const tare_span &span : spans) {
    const Interval interval{std::clamp(span.since, reached, span.record.time), span.record.time};
    if (interval.start > reached) {  // a damaged chunk has taken a span
      without_span_.push_back({reached, interval.start});
      add(recording, without_span_.back(), 0, 0);
    }
    add(recording, interval, span.streams, span.cpu_ns);
    if (span.streams & stream_of_samples) {
      sampled_.push_back({interval, span.cpu_ns, span.events, span.cost_ns});
      last_streams = span.streams;
    } else if (!gaps_.empty() && gaps_.back().next_sampled == sampled_.size()) {
      gaps_.back().cpu_ns += span.cpu_ns;
    } else {
      gaps_.push_back({sampled_.size(), static_cast<double>(span.cpu_ns)});
    }
    reached = interval.end;
  }
  spanned_ = {std::min(spans[0].since, spans[0].record.time), reached};
  if (recording.ending() == TARE_ENDING_COMPLETE) {
    add(recording, {reached, UINT64_MAX}, spans.back().streams, 0);
  } else {
    // The streams were open for as long as they gave records. A gap may have begun right then.
    without_span_.push_back({reached, UINT64_MAX});
    add(recording, {reached, std::max(reached, last_heard)}, last_streams, 0);
    add(recording, {std::max(reached, last_heard), UINT64_MAX}, 0, 0);
  }
  for (Role &role : roles_) merge_overlaps(role.closed);
}

void Coverage::add(const Recording &recording, Interval interval, uint64_t streams,
                   uint64_t cpu_ns) {
  cpu_ns_ += cpu_ns;
  for (const tare_role role :
       {TARE_ROLE_SAMPLES, TARE_ROLE_FAULTS, TARE_ROLE_SWITCHES, TARE_ROLE_TASKS, TARE_ROLE_TOTAL,
        TARE_ROLE_WAITS, TARE_ROLE_WAKERS, TARE_ROLE_BEGINS}) {
    const uint64_t own =
        role == TARE_ROLE_SAMPLES ? stream_of_samples : recording.streams_for(role);
    // A role without a stream of its own has its records from that of the samples, if at all.
    if (streams & (own ? own : stream_of_samples)) {
      roles_[role].cpu_ns += cpu_ns;
    } else if (interval.length() > 0) {
      roles_[role].closed.push_back(interval);
    }
  }
}

double Coverage::share_of_elapsed(tare_role role) const {
  const auto elapsed = static_cast<double>(spanned_.length());
  return elapsed > 0 ? 1 - length_within(closed(role), spanned_) / elapsed : 1;
}

// Streams open and close slightly before or after a span's ends. So a sample that falls in a gap
// goes to the nearest sampled span.
size_t Coverage::span_at(uint64_t time) const {
  if (sampled_.empty()) return SIZE_MAX;
  if (sampled_[recent_span_].start < time && time <= sampled_[recent_span_].end)
    return recent_span_;
  if (length_within(without_span_, {time - (time > 0), time})) return SIZE_MAX;
  auto span = std::partition_point(sampled_.begin(), sampled_.end() - 1,
                                   [&](const SampledSpan &each) { return each.end < time; });
  if (span != sampled_.begin() && time <= span->start && time - span[-1].end < span->start - time)
    --span;
  return recent_span_ = span - sampled_.begin();
}

void Coverage::count(uint64_t time, uint64_t period, bool in_kernel) {
  const size_t span = span_at(time);
  if (span == SIZE_MAX) {
    periods_without_span_ += period;
  } else {
    sampled_[span].samples++;
    sampled_[span].periods += period;
    if (in_kernel) sampled_[span].kernel_periods += period;
  }
}

// The least CPU time from which a gap may be filled. That is enough for two samples, or more if the
// spans' CPU times are coarse.
double Coverage::least_filling_cpu_ns(bool periods_are_ns) const {
  double samples = 0;
  bool is_coarse = false;
  for (const SampledSpan &span : sampled_) {
    samples += span.samples;
    if (span.samples < 2) continue;
    const double chance = 3 * span.periods / std::sqrt(span.samples);
    is_coarse |= span.cpu_ns == 0 || (periods_are_ns && span.periods - chance > span.cpu_ns);
  }
  const double two_samples = samples > 0 ? 2 * roles_[TARE_ROLE_SAMPLES].cpu_ns / samples : 0;
  return std::max(two_samples, is_coarse ? least_coarse_cpu_ns : 1);
}

// How much CPU time on each side is used to fill a gap. It reaches to the middle of the shorter
// burst, so that all of a burst's samples count and not only those at its edges. A long stretch of
// steady sampling is another phase of the program, so little of it is used. If it is the only
// stretch, only its last spans are.
double Coverage::reach_cpu_ns(size_t gap) const {
  const auto half_of = [this](size_t first, size_t end) {
    double cpu_ns = 0;
    for (size_t i = first; i < end; i++) cpu_ns += sampled_[i].cpu_ns;
    return first < end ? cpu_ns / 2 : INFINITY;
  };
  const size_t first = gap > 0 ? gaps_[gap - 1].next_sampled : 0, at = gaps_[gap].next_sampled;
  const size_t end = gap + 1 < gaps_.size() ? gaps_[gap + 1].next_sampled : sampled_.size();
  if (first == 0 && at == end) return 0;
  return std::min({half_of(first, at), half_of(at, end), gaps_[gap].cpu_ns / 4});
}

// The spans that fill a gap are chosen by their CPU time. Searching on until one has a sample would
// give that sample too much weight.
void Coverage::spread_gaps(const Recording &recording) {
  const double least_cpu_ns = least_filling_cpu_ns(recording.periods_are_ns());
  for (const Gap &gap : gaps_) {
    size_t first = gap.next_sampled, end = first;
    SampledSpan all{};
    const auto take = [&all](const SampledSpan &span) {
      all.cpu_ns += span.cpu_ns, all.cost_ns += span.cost_ns, all.samples += span.samples;
      all.periods += span.periods, all.kernel_periods += span.kernel_periods;
    };
    const double reach = reach_cpu_ns(&gap - gaps_.data());
    while (first > 0 && all.cpu_ns < reach) take(sampled_[--first]);
    for (const double enough = all.cpu_ns + reach; end < sampled_.size() && all.cpu_ns < enough;)
      take(sampled_[end++]);
    for (size_t width = 0; width < most_spans_a_side && all.cpu_ns < least_cpu_ns; width++) {
      if (first > 0) take(sampled_[--first]);
      if (end < sampled_.size()) take(sampled_[end++]);
    }
    if (all.cpu_ns == 0 || all.samples == 0) {
      unfilled_cpu_ns_ += gap.cpu_ns;
      continue;
    }
    // Part of the sampled kernel time was caused by the recording itself. A gap has no such time.
    const double kernel_ns = kernel_ns_of(recording, all);
    const double cost_ns = std::min<double>(all.cost_ns, most_cost_of_kernel * kernel_ns);
    const double user_scale = gap.cpu_ns / (all.cpu_ns - cost_ns);
    for (size_t i = first; i < end; i++) {
      sampled_[i].scale += gap.cpu_ns / all.cpu_ns;
      sampled_[i].user_scale += user_scale;
      sampled_[i].kernel_scale += cost_ns > 0 ? user_scale * (1 - cost_ns / kernel_ns) : user_scale;
    }
  }
}

uint64_t Coverage::weight_of(uint64_t time, uint64_t period, bool in_kernel) const {
  const size_t span = gaps_.empty() ? SIZE_MAX : span_at(time);
  if (span == SIZE_MAX || sampled_[span].scale == 1) return period;
  const double scale = in_kernel ? sampled_[span].kernel_scale : sampled_[span].user_scale;
  // Rounding to the nearest would shift the sum of many small periods.
  const double weight = period * scale + rounding_offset(time);
  return static_cast<uint64_t>(std::min(weight, 0x1p63));
}

}  // namespace tare::cli::profile
