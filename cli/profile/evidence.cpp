#include "profile/evidence.h"

#include <algorithm>
#include <cctype>
#include <string>

namespace tare::cli::profile {
namespace {

// What a fault on a small page can take, from a quick machine to a guest whose host faults too.
constexpr double quickest_fault_ns = 300;
constexpr double slow_fault_ns = 5000;
constexpr double slowest_fault_ns = 50'000;

double on_cpu_between(const Thread &thread, Interval bounds) {
  uint64_t away = 0;
  for_each_within(thread.absences, bounds,
                  [&](const Absence &, Interval part) { away += part.length(); });
  return static_cast<double>(bounds.length() - away);
}

bool counts_cycles(std::string event) {
  for (char &letter : event) letter = std::tolower(static_cast<unsigned char>(letter));
  const auto says = [&](const char *word) { return event.find(word) != std::string::npos; };
  const std::string plain = event.substr(0, event.find(':'));
  return plain == "cycles" || plain == "cpu-cycles" || plain == "ref-cycles" ||
         plain == "cpu_cycles" || says("/cycles") || says("/cpu-cycles") || says("/cpu_cycles") ||
         says("tot_cyc") || says("clk_unhalted") || says("unhalted_core_cycles") ||
         says("cycles_not_in_halt");
}

// The median over neighbouring samples, which time spent where no samples are taken hardly moves.
double measure_ns_per_event(const Profile &profile) {
  const Recording &recording = profile.recording;
  if (recording.periods_are_ns()) return 1;
  if (!counts_cycles(recording.sampling().event)) return 0;
  std::vector<double> ratios;
  for (const Thread &thread : profile.threads) {
    for (size_t i = 1; recording.sampling().has_time && i < thread.samples.size(); i++) {
      const Sample &before = thread.samples[i - 1], &sample = thread.samples[i];
      if (sample.period)
        ratios.push_back(on_cpu_between(thread, {before.time, sample.time}) / sample.period);
    }
  }
  if (ratios.empty()) {
    const tare_sample_totals &totals = recording.totals();
    return totals.events > 0 ? static_cast<double>(totals.cpu_ns) / totals.events : 0;
  }
  const auto middle = ratios.begin() + ratios.size() / 2;
  std::nth_element(ratios.begin(), middle, ratios.end());
  return *middle;
}

std::vector<Sample>::const_iterator first_from(const std::vector<Sample> &all, uint64_t time) {
  return std::partition_point(all.begin(), all.end(),
                              [&](const Sample &each) { return each.time < time; });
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
  for_each_within(profile.fault_sampling, bounds, [&](const FaultSampling &span, Interval) {
    evidence.faults_are_known &= span.period > 0;
    evidence.unseen_faulting_ns =
        std::max(evidence.unseen_faulting_ns, span.period * slow_fault_ns);
  });
}

}  // namespace

Witness::Witness(const Profile &profile)
    : profile_(profile), ns_per_event_(measure_ns_per_event(profile)) {
  for (const Thread &thread : profile.threads) {
    for (const Sample &fault : thread.faults) {
      if (!(fault.flags & TARE_IN_KERNEL)) faulting_places_.insert(fault.place);
    }
  }
}

bool Witness::is_in_fault(const Sample &sample) const {
  return (sample.flags & TARE_IN_KERNEL) && faulting_places_.count(sample.user_place);
}

// Returns the segment's time on a CPU during which faults came thick enough to have filled it.
double Witness::add_segment(const Segment &segment, Evidence &evidence) const {
  const Thread &thread = profile_.threads[segment.thread];
  for_each_within(thread.absences, segment, [&](const Absence &absence, Interval part) {
    (absence.preempted ? evidence.times.preempted : evidence.times.blocked) += part.length();
  });
  evidence.records_lost |= any_within(profile_.losses, segment);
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

void Witness::split_cpu_time(double on_cpu, double among_faults, Evidence &evidence) const {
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
  const bool sample_was_due = can_be_tied && period > 0 && on_cpu >= period;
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

Evidence Witness::about(const Request &request) const {
  Evidence evidence;
  evidence.samples = request.tagged_samples;
  evidence.fault_samples = request.tagged_faults;
  evidence.faults_are_known = profile_.recording.has(TARE_SAMPLE_FAULTS);
  // A request with only a tag could have run at any time.
  if (request.segments.empty()) add_fault_sampling(profile_, {0, UINT64_MAX}, evidence);
  double active = 0, among_faults = 0;
  uint64_t reached = request.start;
  for (const Segment *segment : request.segments) {
    // A thread may resume a request just before another marks the pause.
    Segment own = *segment;
    own.start = std::clamp(reached, own.start, own.end);
    reached = std::max(reached, own.end);
    active += own.length();
    among_faults += add_segment(own, evidence);
  }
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
