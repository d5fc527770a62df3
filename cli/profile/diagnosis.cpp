#include "profile/diagnosis.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tare::cli::profile {
namespace {

// A request within this share of the usual time has nothing to explain.
constexpr double least_slowdown = 0.1;

// One sample proves nothing: a timer that expires while a hypervisor holds the CPU lands anywhere.
constexpr double least_extra_samples = 1.5;

}  // namespace

const char *cause_name(Cause cause) {
  constexpr const char *names[] = {"cpu", "page-faults", "blocked", "preempted", "unknown"};
  return names[static_cast<size_t>(cause)];
}

Diagnostician::Diagnostician(const Profile &profile, const Requests &requests)
    : profile_(profile), witness_(profile), contention_(profile) {
  const std::vector<Request> &all = requests.slowest_first;
  if (all.empty()) return;
  const size_t last = all.size() - all.size() / 4;
  const size_t first = std::min(last - 1, (all.size() + 3) / 4);
  const double scale = 1.0 / static_cast<double>(last - first);
  for (size_t i = first; i < last; i++) {
    const Evidence evidence = witness_.about(all[i]);
    for (const auto part : Times::parts) usual_times_.*part += evidence.times.*part * scale;
    usual_faults_ += evidence.faults * scale;
    usual_samples_ += evidence.samples.size() * scale;
    add_usage(evidence, scale, usual_);
  }
}

void Diagnostician::add_usage(const Evidence &evidence, double scale, Usage &usage) const {
  const auto add = [&](Share &share, const Sample &sample) {
    share.samples += scale;
    share.weight += sample.period * scale;
  };
  for (const Sample *fault : evidence.fault_samples)
    add(usage.faults[profile_.owner_of(*fault)], *fault);

  std::vector<Index> seen;
  for (const Sample *sample : evidence.samples) {
    if (witness_.is_in_fault(*sample)) continue;
    add(usage.self[profile_.owner_of(*sample)], *sample);
    seen.clear();
    for (Index frame = sample->stack; frame != none; frame = profile_.code.frames()[frame].caller) {
      const Index function = profile_.code.frames()[frame].function;
      if (std::find(seen.begin(), seen.end(), function) != seen.end()) continue;
      seen.push_back(function);
      add(usage.with_callees[function], *sample);
    }
  }
}

std::vector<Excess> Diagnostician::excess_of(const Shares &own, const Shares &usual) {
  std::vector<Excess> excess;
  for (const auto &[function, share] : own) {
    const auto found = usual.find(function);
    const double weight = share.weight - (found == usual.end() ? 0 : found->second.weight);
    if (weight > 0) excess.push_back({function, static_cast<uint64_t>(share.samples), weight});
  }
  std::sort(excess.begin(), excess.end(), [](const Excess &a, const Excess &b) {
    return a.weight != b.weight ? a.weight > b.weight : a.function < b.function;
  });
  return excess;
}

// The function with most of the excess, or with a lead over the next that chance would not give.
Index Diagnostician::clear_leader(const std::vector<Excess> &excess, const Shares &usual) {
  if (excess.empty()) return none;
  const Excess &top = excess[0];
  // Samples come at regular times, so chance decides only which function each falls in.
  double expected = 0, elsewhere = 0;
  for (const auto &[function, share] : usual)
    (function == top.function ? expected : elsewhere) += share.samples;
  const double deviation =
      expected > 0 ? std::sqrt(expected * elsewhere / (expected + elsewhere)) : 0;
  if (top.samples - expected < std::max(least_extra_samples, 2 * deviation)) return none;
  double total = 0;
  for (const Excess &each : excess) total += each.weight;
  if (top.weight > total / 2) return top.function;
  const auto own = static_cast<double>(top.samples), next = static_cast<double>(excess[1].samples);
  return own - next > 2 * std::sqrt(own + next) ? top.function : none;
}

// The innermost function of the program that has most of the excess in itself and its callees.
Index Diagnostician::common_caller(const Usage &own, const Diagnosis &diagnosis) const {
  double total = 0;
  for (const Excess &each : diagnosis.functions) total += each.weight;
  std::unordered_map<Index, bool> has_most;
  for (const Excess &each : excess_of(own.with_callees, usual_.with_callees)) {
    const Index binary = profile_.function(each.function).binary;
    has_most[each.function] = each.weight > total / 2 && each.samples >= 2 &&
                              binary != Code::kernel && binary != Code::unmapped;
  }
  const std::vector<Frame> &frames = profile_.code.frames();
  Index innermost = none;
  size_t its_depth = 0;
  for (const Sample *sample : diagnosis.evidence.samples) {
    Index frame = sample->stack;
    while (frame != none && !has_most[frames[frame].function]) frame = frames[frame].caller;
    size_t depth = 0;
    for (Index outer = frame; outer != none; outer = frames[outer].caller) depth++;
    if (depth <= its_depth) continue;
    innermost = frames[frame].function;
    its_depth = depth;
  }
  return innermost;
}

const char *Diagnostician::why_unsampled(const Evidence &evidence) const {
  const Recording &recording = profile_.recording;
  if (!recording.has(TARE_SAMPLE_SWITCHES)) {
    return "few samples fell in it, and context switches were not recorded";
  }
  if (!recording.sampling().has_time && evidence.samples.empty()) {
    return "samples have no usable time, and none has its tag";
  }
  if (ns_per_event() == 0) return "it was on a CPU, but the sampled event does not measure time";
  if (recording.has(TARE_SAMPLE_FAULTS) && !evidence.faults_are_known) {
    return "it was on a CPU while page faults were not sampled, to keep to the budget";
  }
  if (evidence.times.running < 3 * evidence.period_ns) {
    return "it was on a CPU for too few samples; a larger budget takes more";
  }
  if (!recording.has(TARE_SAMPLE_KERNEL)) {
    return "it was on a CPU with few samples, as in the kernel, which was not sampled";
  }
  if (evidence.unseen_faulting_ns > evidence.times.running / 2) {
    return "it was on a CPU, and page faults were sampled too seldom; a larger budget takes more";
  }
  if (!recording.has(TARE_SAMPLE_FAULTS))
    return "it was on a CPU, and page faults were not recorded";
  return "it was on a CPU with few samples, as under throttling or when a hypervisor takes the CPU";
}

// The largest part is the cause if it would stay so whatever the time without samples was spent on.
void Diagnostician::choose_cause(Diagnosis &diagnosis, bool has_extra_samples) const {
  const Times &extra = diagnosis.extra;
  const double sampled = diagnosis.evidence.sampled_running_ns - usual_times_.running;
  const double cpu = has_extra_samples ? std::clamp(sampled, 0.0, extra.running) : 0;
  // On a crowded CPU, long work is sure to be preempted, and the work is then the cause of both.
  const double stretch = diagnosis.wait_for_work > 0
                             ? 1 + diagnosis.wait_for_work / (extra.running + extra.faulting)
                             : 1;
  const double unexplained = (extra.running - cpu) * stretch;
  const std::pair<double, Cause> parts[] = {
      {cpu * stretch, Cause::cpu},
      {extra.faulting * stretch, Cause::page_faults},
      {extra.blocked + extra.paused, Cause::blocked},
      {extra.preempted - diagnosis.wait_for_work, Cause::preempted}};
  const auto [largest, cause] = *std::max_element(std::begin(parts), std::end(parts));
  const bool off_cpu_is_known = profile_.recording.has(TARE_SAMPLE_SWITCHES);
  for (const auto &[time, rival] : parts) {
    const bool could_grow = rival == Cause::cpu || rival == Cause::page_faults || !off_cpu_is_known;
    if (rival != cause && could_grow && time + unexplained >= largest) {
      diagnosis.doubt = why_unsampled(diagnosis.evidence);
      return;
    }
  }
  diagnosis.cause = cause;
}

Diagnosis Diagnostician::diagnose(const Request &request) const {
  Diagnosis diagnosis;
  diagnosis.evidence = witness_.about(request);
  const Evidence &evidence = diagnosis.evidence;
  for (const auto part : Times::parts) {
    diagnosis.extra.*part = std::max(0.0, evidence.times.*part - usual_times_.*part);
  }
  const Times &extra = diagnosis.extra;
  if (extra.preempted > 0) {
    diagnosis.wait_for_work =
        std::min(extra.preempted, contention_.usual_wait(request, extra.running + extra.faulting));
  }
  Usage own;
  add_usage(evidence, 1, own);
  diagnosis.functions = excess_of(own.self, usual_.self);

  if (request.segments.empty() && ns_per_event() == 0) {
    diagnosis.doubt = "it has no marks, and the sampled event does not measure time";
  } else if (evidence.times.total() <= usual_times_.total() * (1 + least_slowdown)) {
    diagnosis.doubt = "it is no slower than the usual request";
  } else if (evidence.records_lost && diagnosis.extra.paused <= diagnosis.extra.total() / 2) {
    diagnosis.doubt = "records were lost while it ran";
  } else {
    choose_cause(diagnosis, evidence.samples.size() - usual_samples_ >= least_extra_samples);
  }

  if (diagnosis.cause == Cause::page_faults) {
    diagnosis.function = clear_leader(excess_of(own.faults, usual_.faults), usual_.faults);
  } else if (diagnosis.cause == Cause::cpu) {
    diagnosis.function = clear_leader(diagnosis.functions, usual_.self);
    if (diagnosis.function == none && profile_.recording.has(TARE_SAMPLE_CALL_CHAIN)) {
      diagnosis.function = common_caller(own, diagnosis);
    }
    if (diagnosis.function == none) diagnosis.doubt = "no one function has most of the extra time";
  }
  return diagnosis;
}

}  // namespace tare::cli::profile
