#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "profile/requests/diagnosis.h"
#include "profile/views/exports.h"
#include "profile/views/json_parts.h"

namespace tare::cli::profile {
namespace {

std::string microseconds(uint64_t ns) {
  return fmt::format("{}.{:03}", ns / 1000, ns % 1000);
}

class Trace {
 public:
  Trace(const Profile &profile, ExportFile &file)
      : profile_(profile), file_(file), mentions_(profile) {
    for (const Function &function : profile.functions()) names_.push_back(compact(function.name));
  }

  void add_gaps();
  void add_thread(const Thread &thread);
  void add_request(const Request &request, const Diagnosis &diagnosis);

 private:
  void add_off_cpu_times(const Thread &thread, Interval bounds, bool switches_are_whole);
  void add(const Thread &thread, uint64_t time, const std::string &members) {
    add(thread.pid, thread.tid, time, members);
  }
  void add(int pid, int tid, uint64_t time, const std::string &members) {
    const uint64_t origin = profile_.recording.origin().start_time;
    file_.write(fmt::format(R"({}{{"pid":{},"tid":{},"ts":{},{}}})",
                            std::exchange(separator_, ",\n"), pid, tid,
                            microseconds(time > origin ? time - origin : 0), members));
  }

  const Profile &profile_;
  ExportFile &file_;
  Mentions mentions_;
  std::vector<std::string> names_;
  const char *separator_ = "\n";
  uint64_t flows_ = 0;
};

// Without these, a request in a gap would look as if it had run without a break or a sample.
void Trace::add_gaps() {
  constexpr int pid = INT32_MAX;  // above any that Linux gives
  uint64_t last = 0;
  for (const Thread &thread : profile_.threads) {
    if (!thread.edges.empty()) last = std::max(last, thread.edges.back().time);
  }
  const std::pair<tare_role, const char *> tracks[] = {
      {TARE_ROLE_SAMPLES, "not sampled"}, {TARE_ROLE_SWITCHES, "context switches not recorded"}};
  bool has_any = false;
  for (const auto &[role, name] : tracks) {
    if (role == TARE_ROLE_SWITCHES && !profile_.recording.has(TARE_SAMPLE_SWITCHES)) continue;
    for (Interval closed : profile_.coverage.closed(role)) {
      if (closed.end == UINT64_MAX) closed.end = last;
      if (closed.end <= closed.start) continue;
      has_any = true;
      add(pid, role, closed.start,
          fmt::format(R"("ph":"X","cat":"gap","name":"{}","dur":{})", name,
                      microseconds(closed.length())));
    }
  }
  if (has_any) add(pid, pid, 0, R"("ph":"M","name":"process_name","args":{"name":"tare: gaps"})");
}

void Trace::add_thread(const Thread &thread) {
  const auto name = [&](const char *kind) {
    add(thread, 0,
        fmt::format(R"("ph":"M","name":"{}_name","args":{{"name":{}}})", kind,
                    compact(thread.name)));
  };
  if (!thread.name.empty()) name("thread");
  if (!thread.name.empty() && thread.tid == thread.pid) name("process");
  for (const Sample &sample : thread.samples) {
    if (sample.flags & TARE_ROUGH_TIME) continue;
    const std::string tag =
        sample.flags & TARE_HAS_TAG ? fmt::format(R"(,"tag":"{}")", sample.tag) : "";
    const std::string weight =
        sample.weight == sample.period ? "" : fmt::format(R"(,"weight":{})", sample.weight);
    const char *callers = sample.flags & TARE_STACK_TOO_DEEP      ? R"(,"callers":"[truncated]")"
                          : sample.flags & TARE_STACK_NOT_UNWOUND ? R"(,"callers":"[not unwound]")"
                                                                  : "";
    add(thread, sample.time,
        fmt::format(R"("ph":"i","s":"t","cat":"sample","name":{},"args":{{"period":{}{}{}{}}})",
                    names_[profile_.function_of(sample.place)], sample.period, weight, tag,
                    callers));
  }
}

// Slices of one thread must not overlap, so a wait replaces the time off the CPU that it describes.
void Trace::add_off_cpu_times(const Thread &thread, Interval bounds, bool switches_are_whole) {
  const auto add_slice = [&](const OffCpu &off_cpu, Interval part, const std::string &more) {
    add(thread, part.start,
        fmt::format(R"("ph":"X","cat":"off-cpu","name":"{}","dur":{}{})",
                    off_cpu.preempted ? "preempted" : "blocked", microseconds(part.length()),
                    more));
  };
  for_each_within(thread.waits, bounds, [&](const Wait &wait, Interval part) {
    Json arguments = Json::object();
    add_wait_json(arguments, profile_, wait, mentions_);
    if (part.length() > 0) add_slice(wait, part, R"(,"args":)" + compact(arguments));
  });
  if (!switches_are_whole) return;
  for_each_within(thread.off_cpu_times, bounds, [&](const OffCpu &off_cpu, Interval part) {
    bool has_wait = false;
    for_each_within(thread.waits, part,
                    [&](const Wait &, Interval shared) { has_wait |= shared.length() > 0; });
    if (!has_wait) add_slice(off_cpu, part, "");
  });
}

// Ids are strings, since viewers read numbers as doubles.
void Trace::add_request(const Request &request, const Diagnosis &diagnosis) {
  std::string arguments = fmt::format(R"("id":"{}","latency_ns":{})", request.id, request.length());
  if (diagnosis.cause != Cause::unknown)
    arguments += fmt::format(R"(,"cause":"{}")", cause_name(diagnosis.cause));
  if (diagnosis.function != none) arguments += R"(,"function":)" + names_[diagnosis.function];
  if (request.kind != none) arguments += R"(,"kind":)" + compact(profile_.kinds[request.kind].name);
  for (size_t event = 0; event < diagnosis.evidence.counts.size(); event++) {
    if (const std::optional<int64_t> count = diagnosis.evidence.counts[event])
      arguments += fmt::format(",{}:{}", compact(profile_.counted_events[event]), *count);
  }
  // A viewer colours and adds up slices by their names.
  const std::string name = request.kind == none ? fmt::format(R"("request {}")", request.id)
                                                : compact(profile_.kinds[request.kind].name);
  flows_++;
  for (const Segment *segment : request.segments) {
    const Thread &thread = profile_.threads[segment->thread];
    add(thread, segment->start,
        fmt::format(R"("ph":"X","cat":"request","name":{},"dur":{},"args":{{{}}})", name,
                    microseconds(segment->length()), arguments));
    if (request.segments.size() > 1) {
      const char phase = segment == request.segments.front()  ? 's'
                         : segment == request.segments.back() ? 'f'
                                                              : 't';
      add(thread, segment->start,
          fmt::format(R"("ph":"{}","bp":"e","cat":"resume","name":"resume","id":{})", phase,
                      flows_));
    }
    add_off_cpu_times(thread, *segment, !diagnosis.evidence.records_lost);
  }
}

}  // namespace

void export_trace(Profile &profile, ExportFile &file) {
  file.write(R"({"displayTimeUnit":"ns","traceEvents":[)");
  Trace trace(profile, file);
  const Requests requests(profile);
  if (!requests.by_tag) {
    const RequestDiagnoser diagnostician(profile, requests);
    for (const Request *request : requests.all.slowest_first)
      trace.add_request(*request, diagnostician.diagnose(*request));
  }
  for (const Thread &thread : profile.threads) trace.add_thread(thread);
  trace.add_gaps();
  file.write("\n]}\n");
}

}  // namespace tare::cli::profile
