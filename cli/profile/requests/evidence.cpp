#include "profile/requests/evidence.h"

#include <algorithm>

#include "profile/requests/event_names.h"

namespace tare::cli::profile {
namespace {

double on_cpu_between(const Thread &thread, Interval bounds) {
  uint64_t away = 0;
  for_each_within(thread.off_cpu_times, bounds,
                  [&](const OffCpu &, Interval part) { away += part.length(); });
  return static_cast<double>(bounds.length() - away);
}

double median(std::vector<double> &values) {
  const auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// Takes the median over pairs of neighbouring samples. Time in which no samples are taken hardly
// moves a median.
double measure_ns_per_event(const Profile &profile) {
  const Recording &recording = profile.recording;
  if (recording.periods_are_ns()) return 1;
  if (!counts_cycles(recording.sampling().event)) return 0;
  std::vector<double> on_cpu, elapsed;
  for (const Thread &thread : profile.threads) {
    for (size_t i = 1; recording.sampling().has_time && i < thread.samples.size(); i++) {
      const Sample &sample = thread.samples[i];
      const Interval between{thread.samples[i - 1].time, sample.time};
      if (!sample.period || !profile.coverage.was_open(TARE_ROLE_SAMPLES, between)) continue;
      const bool has_switches = recording.has(TARE_SAMPLE_SWITCHES) &&
                                profile.coverage.was_open(TARE_ROLE_SWITCHES, between);
      (has_switches ? on_cpu : elapsed).push_back(on_cpu_between(thread, between) / sample.period);
    }
  }
  if (!on_cpu.empty()) return median(on_cpu);
  // Both of these are too high: one by the waits, and one by an unsampled kernel.
  const tare_sample_totals &totals = recording.totals();
  const double events = totals.events > 0 ? totals.events : static_cast<double>(profile.weight);
  const double by_totals = events > 0 ? totals.cpu_ns / events : 0;
  if (elapsed.empty()) return by_totals;
  return by_totals > 0 ? std::min(by_totals, median(elapsed)) : median(elapsed);
}

void collect_within(const std::vector<Sample> &all, Interval bounds,
                    std::vector<const Sample *> &found) {
  for (auto sample = first_from(all, bounds.start);
       sample != all.end() && sample->time < bounds.end; ++sample) {
    if (!(sample->flags & TARE_ROUGH_TIME)) found.push_back(&*sample);
  }
}

// A budget changes the period as the program runs.
uint64_t period_near(const Profile &profile, const Request &request, const Evidence &evidence) {
  if (!evidence.samples.empty()) return evidence.samples.back()->period;
  for (const Segment *segment : request.segments) {
    const std::vector<Sample> &all = profile.threads[segment->thread].samples;
    if (all.empty()) continue;
    const auto next = first_from(all, segment->start);
    return next == all.end() ? all.back().period : next->period;
  }
  return profile.recording.totals().period;
}

void add_fault_sampling(const Profile &profile, Interval bounds, Evidence &evidence) {
  evidence.faults_are_known &= profile.coverage.was_open(TARE_ROLE_FAULTS, bounds);
  for_each_within(profile.fault_sampling, bounds, [&](const FaultSampling &span, Interval) {
    evidence.faults_are_known &= span.period > 0;
    evidence.unseen_faulting_ns =
        std::max(evidence.unseen_faulting_ns, span.period * slow_fault_ns);
  });
}

}  // namespace

EvidenceGatherer::EvidenceGatherer(const Profile &profile)
    : profile_(profile), usage_reader_(profile), ns_per_event_(measure_ns_per_event(profile)) {
  for (const Thread &thread : profile.threads) {
    for (const Sample &fault : thread.faults) {
      if (!(fault.flags & TARE_IN_KERNEL)) faulting_places_.insert(fault.place);
    }
  }
}

bool EvidenceGatherer::is_in_fault(const Sample &sample) const {
  return (sample.flags & TARE_IN_KERNEL) && faulting_places_.count(sample.user_place);
}

bool EvidenceGatherer::saw_all_of(const Request &request, tare_role role) const {
  return std::all_of(request.segments.begin(), request.segments.end(), [&](const Segment *segment) {
    return profile_.coverage.was_open(role, *segment) && !any_within(profile_.losses, *segment);
  });
}

// Returns whether its thread took a reading at its end.
bool EvidenceGatherer::add_usage_bounds(const Segment &segment, UsageBounds &usage_bounds) const {
  const bool is_intact = !any_within(profile_.losses, segment);
  const bool has_switches = is_intact && profile_.recording.has(TARE_SAMPLE_SWITCHES) &&
                            profile_.coverage.was_open(TARE_ROLE_SWITCHES, segment);
  double blocked = 0, preempted = 0;
  for_each_within(profile_.threads[segment.thread].off_cpu_times, segment,
                  [&](const OffCpu &off_cpu, Interval part) {
                    if (is_intact) (off_cpu.preempted ? preempted : blocked) += part.length();
                  });
  const double rest = segment.length() - blocked - preempted;
  const std::optional<SegmentUsage> read = usage_reader_.used_in(segment);
  const SegmentUsage used = read.value_or(
      SegmentUsage{{has_switches ? rest : 0, rest}, {0, rest / quickest_fault_ns}, true, true});
  const Bounds on_cpu{std::min(rest, used.cpu_ns.least), std::min(rest, used.cpu_ns.most)};
  const Bounds away{rest - on_cpu.most, rest - on_cpu.least}, perhaps{0, away.most};
  const bool may_block = !has_switches && used.may_have_blocked;
  const bool may_be_preempted = !has_switches && used.may_have_been_preempted;

  usage_bounds.on_cpu += on_cpu;
  usage_bounds.faults += used.faults;
  usage_bounds.blocked += {blocked, blocked};
  usage_bounds.preempted += {preempted, preempted};
  if (may_block) usage_bounds.blocked += may_be_preempted ? perhaps : away;
  if (may_be_preempted) usage_bounds.preempted += may_block ? perhaps : away;
  if (!may_block && !may_be_preempted) usage_bounds.stolen += away;
  return read.has_value();
}

// Returns how much of the segment's CPU time had enough page faults to have been spent on them.
double EvidenceGatherer::add_segment(const Segment &segment, Evidence &evidence) const {
  const Thread &thread = profile_.threads[segment.thread];
  for_each_within(thread.off_cpu_times, segment, [&](const OffCpu &off_cpu, Interval part) {
    (off_cpu.preempted ? evidence.times.preempted : evidence.times.blocked) += part.length();
  });
  evidence.records_lost |= any_within(profile_.losses, segment);
  evidence.samples_are_known &= profile_.coverage.was_open(TARE_ROLE_SAMPLES, segment);
  evidence.switches_are_known &= profile_.coverage.was_open(TARE_ROLE_SWITCHES, segment);
  add_fault_sampling(profile_, segment, evidence);
  collect_within(thread.samples, segment, evidence.samples);

  std::vector<const Sample *> &faults = evidence.fault_samples;
  const size_t first = faults.size();
  collect_within(thread.faults, segment, faults);
  double among_faults = 0;
  for (size_t i = first + 1; i < faults.size(); i++) {
    const double gap = on_cpu_between(thread, {faults[i - 1]->time, faults[i]->time});
    if (gap <= faults[i]->period * slowest_fault_ns) among_faults += gap;
  }
  // N samples have N - 1 gaps, and stand for N periods.
  const auto count = static_cast<double>(faults.size() - first);
  return count > 2 ? among_faults * count / (count - 1) : 0;
}

void EvidenceGatherer::split_cpu_time(double on_cpu, double among_faults,
                                      Evidence &evidence) const {
  double user = 0, kernel = 0, in_faults = 0;
  for (const Sample *sample : evidence.samples) {
    const double time = sample->period * ns_per_event_;
    (sample->flags & TARE_IN_KERNEL ? kernel : user) += time;
    if (is_in_fault(*sample)) in_faults += time;
  }
  // Time without samples in user mode was the kernel's, whether or not it can be sampled, provided
  // that a sample would have come.
  const double period = evidence.period_ns;
  const bool can_be_tied =
      profile_.recording.sampling().has_time || profile_.recording.has(TARE_SAMPLE_TAG);
  const bool sample_was_due =
      can_be_tied && evidence.samples_are_known && period > 0 && on_cpu >= period;
  evidence.sample_was_due = sample_was_due;
  evidence.sampled_user_ns = user;
  const double not_user = sample_was_due ? on_cpu - user : 0;
  const double surely = evidence.fault_samples.size() > 1 ? evidence.faults * quickest_fault_ns : 0;

  Times &times = evidence.times;
  times.faulting =
      std::min(on_cpu, std::max({surely, in_faults, std::min(among_faults, not_user)}));
  times.running = on_cpu - times.faulting;

  // Without fault records, the kernel's time could be either.
  if (!evidence.faults_are_known) kernel = 0;
  const double sampled =
      user + std::max(0.0, kernel - times.faulting - evidence.unseen_faulting_ns);
  // Up to a period passes between the last sample and the end.
  evidence.sampled_running_ns = sampled > 0 ? std::min(times.running, sampled + period) : 0;
}

Evidence EvidenceGatherer::about(const Request &request) const {
  Evidence evidence;
  evidence.samples = request.tagged_samples;
  evidence.fault_samples = request.tagged_faults;
  evidence.faults_are_known = profile_.recording.has(TARE_SAMPLE_FAULTS);
  evidence.switches_are_known = profile_.recording.has(TARE_SAMPLE_SWITCHES);
  // A request with only a tag could have run at any time.
  if (request.segments.empty()) add_fault_sampling(profile_, {0, UINT64_MAX}, evidence);
  double active = 0, among_faults = 0;
  UsageBounds usage_bounds;
  bool was_read = false;
  uint64_t reached = request.start;
  for (const Segment *segment : request.segments) {
    // A thread may resume a request just before another marks the pause.
    Segment own = *segment;
    own.start = std::clamp(reached, own.start, own.end);
    reached = std::max(reached, own.end);
    active += own.length();
    among_faults += add_segment(own, evidence);
    if (!profile_.threads[own.thread].usage.empty() || request.segments.size() > 1)
      was_read |= add_usage_bounds(own, usage_bounds);
  }
  if (was_read) evidence.usage_bounds = usage_bounds;
  evidence.counts = counts_of(profile_, request);
  for (const Sample *fault : evidence.fault_samples) evidence.faults += fault->period;

  evidence.period_ns = period_near(profile_, request, evidence) * ns_per_event_;

  Times &times = evidence.times;
  times.paused = request.length() - active;
  const double on_cpu = request.segments.empty() ? request.tagged_weight() * ns_per_event_
                                                 : active - times.blocked - times.preempted;
  split_cpu_time(on_cpu, among_faults, evidence);
  return evidence;
}

}  // namespace tare::cli::profile
