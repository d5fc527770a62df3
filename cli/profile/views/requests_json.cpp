#include <algorithm>
#include <cmath>

#include "profile/requests/diagnosis.h"
#include "profile/views/caveats.h"
#include "profile/views/json_parts.h"
#include "profile/views/views.h"

namespace tare::cli::profile {
namespace {

// What was not recorded is null, and its time is part of `running_ns`.
Json times_json(const Times &times, bool has_marks, bool is_split, bool has_faults) {
  const auto ns = [](double time, bool known) { return known ? Json(std::llround(time)) : Json(); };
  const bool has_switches = has_marks && is_split;
  return Json::object({{"running_ns", ns(times.running, has_marks || times.total() > 0)},
                       {"faulting_ns", ns(times.faulting, has_faults || times.faulting > 0)},
                       {"blocked_ns", ns(times.blocked, has_switches)},
                       {"paused_ns", ns(times.paused, has_marks)},
                       {"preempted_ns", ns(times.preempted, has_switches)}});
}

Json on_cpu_json(const Evidence &evidence) {
  const bool is_recorded = evidence.switches_are_known && !evidence.records_lost;
  if (!is_recorded && !evidence.usage_bounds) return {};
  const double recorded = evidence.times.running + evidence.times.faulting;
  const Bounds ns = is_recorded ? Bounds{recorded, recorded} : evidence.usage_bounds->on_cpu;
  return Json::object({{"least", std::llround(ns.least)}, {"most", std::llround(ns.most)}});
}

Json kind_json(const Profile &profile, Index kind) {
  return kind == none ? Json() : Json(profile.kinds[kind].name);
}

Json start_json(const Profile &profile, uint64_t time) {
  return static_cast<int64_t>(time - profile.recording.origin().start_time);
}

Json waits_json(const Profile &profile, const Request &request, Mentions &mentions) {
  Json waits = Json::array();
  for (const WaitInRequest &part : waits_of(profile, request)) {
    Json row = Json::object({{"ns", part.length()},
                             {"state", part.wait->preempted ? "preempted" : "blocked"},
                             {"start_ns", start_json(profile, part.start)},
                             {"tid", part.tid}});
    waits.push(std::move(add_wait_json(row, profile, *part.wait, mentions)));
  }
  return waits;
}

Json usual_counts_json(const Profile &profile, const UsualRequest &usual) {
  Json counts = Json::object();
  for (size_t event = 0; event < usual.counts.size(); event++) {
    const std::optional<UsualCount> &count = usual.counts[event];
    counts.set(profile.counted_events[event], count ? Json(std::llround(count->median)) : Json());
  }
  return counts;
}

void add_counts_json(Json &row, const Profile &profile, const Diagnosis &diagnosis) {
  const Counts &own = diagnosis.evidence.counts;
  Json counts = Json::object(), rose = Json::array();
  for (size_t event = 0; event < own.size(); event++)
    counts.set(profile.counted_events[event], own[event]);
  for (const size_t event : risen_events(own, diagnosis.usual->counts))
    rose.push(profile.counted_events[event]);
  row.set("counts", std::move(counts))
      .set("usual_counts", usual_counts_json(profile, *diagnosis.usual))
      .set("rose", std::move(rose));
}

Json usual_json(const UsualRequest &usual, bool has_marks) {
  return usual.exists ? times_json(usual.times, has_marks, usual.is_split, usual.has_faults)
                      : Json();
}

Json request_json(const Profile &profile, const Request &request, const Diagnosis &diagnosis,
                  Mentions &mentions) {
  const Evidence &evidence = diagnosis.evidence;
  const bool has_marks = !request.segments.empty();
  Json threads = Json::array(), functions = Json::array();
  for (const int tid : threads_of(profile, request)) threads.push(tid);
  for (size_t i = 0; i < std::min(shown_excess, diagnosis.functions.size()); i++) {
    const Excess &excess = diagnosis.functions[i];
    functions.push(Json::object({{"function", mentions.name(excess.function)},
                                 {"samples", excess.samples},
                                 {"extra_weight", std::llround(excess.weight)}}));
  }
  Json row = Json::object(
      {{"id", request.id},
       {"latency_ns", has_marks ? Json(request.length()) : Json()},
       {"function", diagnosis.function == none ? Json() : Json(mentions.name(diagnosis.function))},
       {"cause", cause_name(diagnosis.cause)},
       {"doubt", *diagnosis.doubt ? Json(diagnosis.doubt) : Json()},
       {"start_ns", has_marks ? start_json(profile, request.start) : Json()},
       {"pid", request.pid},
       {"threads", threads},
       {"samples", evidence.samples.size()},
       {"faults", evidence.faults_are_known ? Json(std::llround(evidence.faults)) : Json()},
       {"times", diagnosis.times ? times_json(*diagnosis.times, has_marks, diagnosis.is_split,
                                              evidence.faults_are_known)
                                 : Json()},
       {"functions", functions},
       {"sampled", evidence.samples_are_known},
       {"on_cpu_ns", has_marks ? on_cpu_json(evidence) : Json()},
       {"kind", kind_json(profile, request.kind)},
       {"waits", waits_json(profile, request, mentions)}});
  if (!profile.counted_events.empty()) add_counts_json(row, profile, diagnosis);
  return row;
}

}  // namespace

void write_requests_json(const Profile &profile, const Requests &requests,
                         const KindOfRequests *only, size_t slowest) {
  const Ranking &chosen = only ? *only : requests.all;
  const std::vector<const Request *> &all = chosen.slowest_first;
  const RequestDiagnoser diagnostician(profile, requests);
  const bool has_latency = !all.empty() && !requests.by_tag;
  const UsualRequests &usuals = diagnostician.usuals();
  Mentions mentions(profile);
  JsonWriter document("tare-profile");
  document.member("recording", recording_json(profile));
  document.member("request_count", all.size());
  document.member("request_coverage",
                  profile.has_probes() ? profile.coverage.share_of_elapsed(TARE_ROLE_BEGINS) : 1.0);
  document.member("incomplete_requests", requests.incomplete);
  document.member("unbalanced_marks", profile.unbalanced_marks);
  document.member("dropped_marks", profile.dropped_marks);
  document.member("latency_ns", has_latency ? latency_json(chosen) : Json());
  document.list("histogram", has_latency ? latency_histogram(chosen) : std::vector<Bucket>(),
                SIZE_MAX, [](const Bucket &bucket) {
                  return Json::object({{"from_ns", bucket.from_ns},
                                       {"below_ns", bucket.below_ns},
                                       {"requests", bucket.requests}});
                });
  document.member("usual",
                  usual_json(only ? usuals.of_kind(only->kind) : usuals.of_all(), has_latency));
  std::vector<const KindOfRequests *> kinds;
  for (const KindOfRequests &each : requests.kinds) {
    if (!only || only == &each) kinds.push_back(&each);
  }
  document.list("kinds", kinds, SIZE_MAX, [&](const KindOfRequests *each) {
    return Json::object({{"kind", kind_json(profile, each->kind)},
                         {"requests", each->slowest_first.size()},
                         {"total_ns", each->total_ns},
                         {"latency_ns", latency_json(*each)},
                         {"usual", usual_json(usuals.of_kind(each->kind), true)}});
  });
  document.list("requests", all, slowest, [&](const Request *request) {
    return request_json(profile, *request, diagnostician.diagnose(*request), mentions);
  });
  document.end_with(caveats_on(profile, requests, mentions));
}

}  // namespace tare::cli::profile
