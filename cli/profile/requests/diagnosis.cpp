#include "profile/requests/diagnosis.h"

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

RequestDiagnoser::RequestDiagnoser(const Profile &profile, const Requests &requests)
    : profile_(profile),
      gatherer_(profile),
      contention_(profile, requests),
      usuals_(profile, gatherer_, requests),
      counted_cause_(profile, requests) {}

std::vector<Excess> RequestDiagnoser::excess_of(const Shares &own, const Shares &usual) {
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

// The function that has most of the extra samples, or that leads the next by more than chance would
// give.
Index RequestDiagnoser::clear_leader(const std::vector<Excess> &excess, const Shares &usual) {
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
Index RequestDiagnoser::common_caller(const FunctionShares &own, const Diagnosis &diagnosis) const {
  double total = 0;
  for (const Excess &each : diagnosis.functions) total += each.weight;
  std::unordered_map<Index, bool> has_most;
  for (const Excess &each :
       excess_of(own.with_callees, diagnosis.usual->function_shares.with_callees)) {
    const Index binary = profile_.function(each.function).binary;
    has_most[each.function] = each.weight > total / 2 && each.samples >= 2 &&
                              binary != Code::kernel && binary != Code::unmapped &&
                              binary != Code::remapped && !is_missing_callers(binary);
  }
  const std::vector<Frame> &frames = profile_.code.frames();
  Index innermost = none;
  size_t its_depth = 0;
  for (const Sample *sample : diagnosis.evidence.samples) {
    Index frame = sample->stack;
    while (frame != none && !has_most[profile_.function_of(frames[frame].place)])
      frame = frames[frame].caller;
    size_t depth = 0;
    for (Index outer = frame; outer != none; outer = frames[outer].caller) depth++;
    if (depth <= its_depth) continue;
    innermost = profile_.function_of(frames[frame].place);
    its_depth = depth;
  }
  return innermost;
}

const char *RequestDiagnoser::why_unsampled(const Evidence &evidence) const {
  const Recording &recording = profile_.recording;
  if (!evidence.samples_are_known) {
    return "it ran between bursts of sampling, and its thread took no reading at its end";
  }
  if (!evidence.switches_are_known) {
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

// The largest part is the cause, unless the time without samples could make another part larger.
void RequestDiagnoser::choose_cause(Diagnosis &diagnosis, bool has_extra_samples) const {
  const Times &extra = diagnosis.extra;
  const double sampled = diagnosis.evidence.sampled_running_ns - diagnosis.usual->times.running;
  const double cpu = has_extra_samples ? std::clamp(sampled, 0.0, extra.running) : 0;
  // On a busy CPU, long work is sure to be preempted. That preemption is blamed on the work.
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
  const bool off_cpu_is_known = diagnosis.evidence.switches_are_known;
  // The usual request may wait for all of its time, if that is not known.
  const bool may_be_usual =
      !diagnosis.usual->is_split && (cause == Cause::preempted || extra.blocked > 0);
  const double least = largest - (may_be_usual ? diagnosis.usual->times.running : 0);
  for (const auto &[time, rival] : parts) {
    const bool could_grow = rival == Cause::cpu || rival == Cause::page_faults || !off_cpu_is_known;
    if (rival != cause && could_grow && time + unexplained >= least) {
      diagnosis.doubt = why_unsampled(diagnosis.evidence);
      return;
    }
  }
  diagnosis.cause = cause;
}

void RequestDiagnoser::compare_times(const Request &request, const Times &times,
                                     Diagnosis &diagnosis) const {
  Times &extra = diagnosis.extra;
  for (const auto part : Times::parts)
    extra.*part = std::max(0.0, times.*part - diagnosis.usual->times.*part);
  diagnosis.wait_for_work =
      extra.preempted > 0 ? std::min(extra.preempted, contention_.usual_wait(
                                                          request, extra.running + extra.faulting))
                          : 0;
}

// The threads' usage readings are used where the records leave the cause open, or cover only part
// of the request.
void RequestDiagnoser::consult_readings(const Request &request, Diagnosis &diagnosis) const {
  const Evidence &evidence = diagnosis.evidence;
  // A few samples in user mode do not outweigh faults that could have filled the time.
  if (diagnosis.cause == Cause::cpu && !evidence.faults_are_known &&
      evidence.usage_bounds->faults.least * slow_fault_ns >
          evidence.usage_bounds->on_cpu.most / 2) {
    diagnosis.cause = Cause::unknown;
    diagnosis.doubt = why_unsampled(evidence);
  }
  const bool is_recorded = evidence.switches_are_known && !evidence.records_lost;
  if (is_recorded && diagnosis.cause != Cause::unknown) return;
  const double work = std::max(1.0, evidence.usage_bounds->on_cpu.middle());
  const Verdict verdict =
      cause_by_usage(evidence, *diagnosis.usual, contention_.usual_wait(request, work) / work);
  // Samples of faults show better than their number whether faults filled the time.
  const bool records_know_better =
      diagnosis.cause == Cause::page_faults && verdict.cause == Cause::cpu;
  if (verdict.cause != Cause::unknown && !records_know_better) {
    diagnosis.cause = verdict.cause;
    diagnosis.doubt = "";
  } else if (diagnosis.cause == Cause::unknown && !is_recorded) {
    diagnosis.doubt = verdict.doubt;
  }
}

// Counts can tell work from a stall, once it is known that the request ran for most of its extra
// time. They need no samples, and their cycles need no switches.
void RequestDiagnoser::consult_counts(Diagnosis &diagnosis) const {
  const Evidence &evidence = diagnosis.evidence;
  const UsualRequest &usual = *diagnosis.usual;
  const Times &extra = diagnosis.extra;
  double running = counted_cause_.extra_ns(evidence, usual), otherwise = 0;
  if (evidence.switches_are_known && !evidence.records_lost) {
    running = extra.running;
    // Preemption that any work of this length would meet is blamed on the work.
    const double preempted = extra.preempted - diagnosis.wait_for_work;
    otherwise = std::max(extra.faulting, std::max(extra.blocked + extra.paused, preempted) -
                                             diagnosis.wait_for_work);
  } else {
    if (evidence.usage_bounds)
      running = std::max(running, evidence.usage_bounds->on_cpu.least - usual.times.running);
    if (diagnosis.cause == Cause::cpu)
      running = std::max(running, evidence.sampled_running_ns - usual.times.running);
    otherwise = evidence.times.total() - usual.times.total() - running;
  }
  if (running <= 0 || (diagnosis.cause != Cause::cpu && running <= otherwise)) return;
  const std::optional<Verdict> verdict = counted_cause_.verdict(evidence, usual, running);
  if (!verdict || (verdict->cause == Cause::unknown && diagnosis.cause == Cause::cpu)) return;
  diagnosis.cause = verdict->cause;
  diagnosis.doubt = verdict->doubt;
}

void RequestDiagnoser::choose_function(const FunctionShares &own, Diagnosis &diagnosis) const {
  const Evidence &evidence = diagnosis.evidence;
  const auto is_kernels = [&](Index function) {
    return profile_.function(function).binary == Code::kernel;
  };
  if (diagnosis.cause == Cause::page_faults) {
    const Index leader =
        clear_leader(excess_of(own.faults, diagnosis.usual->function_shares.faults),
                     diagnosis.usual->function_shares.faults);
    const bool saw_most = !evidence.usage_bounds || evidence.faults_are_known ||
                          evidence.faults > evidence.usage_bounds->faults.most / 2;
    if (leader != none && saw_most && !is_kernels(leader)) diagnosis.function = leader;
    return;
  }
  double sampled = 0, without_entry = 0;
  for (const Excess &each : diagnosis.functions) {
    sampled += each.weight;
    if (is_kernels(each.function)) without_entry += each.weight;
  }
  // A cause that comes from readings may have few samples behind it, or none.
  const double extra_work =
      evidence.usage_bounds ? evidence.usage_bounds->on_cpu.least - diagnosis.usual->times.running
                            : 0;
  if (evidence.usage_bounds && sampled * ns_per_event() + evidence.period_ns <= extra_work / 2) {
    diagnosis.doubt = evidence.samples_are_known && !evidence.records_lost
                          ? "samples account for too little of its time to name a function"
                          : "too little of it was sampled to name a function";
    return;
  }
  if (!diagnosis.usual->was_sampled) {
    diagnosis.doubt = "no usual request was sampled whole, to compare its functions with";
    return;
  }
  Index leader = clear_leader(diagnosis.functions, diagnosis.usual->function_shares.self);
  if (leader != none && is_kernels(leader)) leader = none;
  if (leader == none && profile_.recording.has(TARE_SAMPLE_CALL_CHAIN))
    leader = common_caller(own, diagnosis);
  diagnosis.function = leader;
  if (leader != none) return;
  diagnosis.doubt = without_entry > sampled / 2
                        ? "it ran in the kernel, and its samples do not say what entered that"
                    : evidence.samples.size() < 2 ? "too few samples fell in it to name a function"
                                                  : "no one function has most of the extra time";
}

// A sample stands for a whole period, which can be longer than the request ran.
void RequestDiagnoser::cap_functions(Diagnosis &diagnosis) const {
  const Evidence &evidence = diagnosis.evidence;
  if (ns_per_event() == 0) return;
  double on_cpu = evidence.times.running + evidence.times.faulting;
  if (evidence.usage_bounds) on_cpu = std::min(on_cpu, evidence.usage_bounds->on_cpu.most);
  for (Excess &each : diagnosis.functions)
    each.weight = std::min(each.weight, on_cpu / ns_per_event());
}

Diagnosis RequestDiagnoser::diagnose(const Request &request) const {
  Diagnosis diagnosis;
  diagnosis.evidence = gatherer_.about(request);
  diagnosis.usual = &usuals_.of_kind(request.kind);
  const Evidence &evidence = diagnosis.evidence;
  compare_times(request, evidence.times, diagnosis);
  FunctionShares own;
  own.add(profile_, gatherer_, evidence, 1);
  diagnosis.functions = excess_of(own.self, diagnosis.usual->function_shares.self);

  if (request.segments.empty() && ns_per_event() == 0) {
    diagnosis.doubt = "it has no marks, and the sampled event does not measure time";
  } else if (evidence.times.total() <= diagnosis.usual->times.total() * (1 + least_slowdown)) {
    diagnosis.doubt = request.kind == none ? "it is no slower than the usual request"
                                           : "it is no slower than the usual request of its kind";
  } else {
    if (evidence.records_lost && diagnosis.extra.paused <= diagnosis.extra.total() / 2) {
      diagnosis.doubt = "records were lost while it ran";
    } else {
      choose_cause(diagnosis,
                   evidence.samples.size() - diagnosis.usual->samples >= least_extra_samples);
    }
    if (evidence.usage_bounds) consult_readings(request, diagnosis);
    if (diagnosis.cause == Cause::cpu || diagnosis.cause == Cause::unknown)
      consult_counts(diagnosis);
  }
  if (diagnosis.cause == Cause::cpu || diagnosis.cause == Cause::page_faults)
    choose_function(own, diagnosis);
  if (diagnosis.cause == Cause::stalled) {
    choose_function(own, diagnosis);
    diagnosis.doubt = "";  // a stall need not be in any one function
  }
  cap_functions(diagnosis);

  if (evidence.switches_are_known && !evidence.records_lost) {
    diagnosis.times = evidence.times;
    diagnosis.is_split = true;
  } else if (evidence.usage_bounds) {
    diagnosis.times = times_by_usage(evidence);
    diagnosis.is_split = diagnosis.times.has_value();
    if (diagnosis.times) compare_times(request, *diagnosis.times, diagnosis);
  } else if (!profile_.recording.has(TARE_SAMPLE_SWITCHES) && evidence.samples_are_known &&
             !evidence.records_lost) {
    diagnosis.times = evidence.times;
  }
  return diagnosis;
}

}  // namespace tare::cli::profile
