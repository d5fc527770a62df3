#include <algorithm>
#include <cmath>

#include "profile/requests/diagnosis.h"
#include "profile/views/caveats.h"
#include "profile/views/hot_spots.h"
#include "profile/views/views.h"
#include "support/json.h"
#include "support/output.h"

namespace tare::cli::profile {
namespace {

constexpr int report_json_version = 1;

std::string compact(const Json &value) {
  std::string text = value.one_line();
  text.pop_back();
  return text;
}

// Writes an object a member at a time and its lists a row at a time, so that no list is held whole.
class Document {
 public:
  void member(const char *key, const Json &value) {
    open_member(key);
    write_out(compact(value));
  }

  template <typename Row, typename Convert>
  void list(const char *key, const std::vector<Row> &rows, size_t limit, Convert convert) {
    open_member(key);
    const size_t count = std::min(limit, rows.size());
    reached_limit_ = reached_limit_ || count == limit;
    write_out("[");
    for (size_t i = 0; i < count; i++)
      print_out("{}\n    {}", i ? "," : "", compact(convert(rows[i])));
    write_out(count ? "\n  ]" : "]");
  }

  bool reached_limit() const { return reached_limit_; }

  void end_with(const std::vector<std::string> &notes) {
    list("notes", notes, SIZE_MAX, [](const std::string &note) { return Json(note); });
    write_out("\n}\n");
  }

 private:
  void open_member(const char *key) {
    print_out("{}\n  \"{}\": ", std::exchange(separator_, ","), key);
  }

  const char *separator_ = "{";
  bool reached_limit_ = false;
};

Document begin_document(const Profile &profile) {
  const Recording &recording = profile.recording;
  const tare_sample_totals &totals = recording.totals();
  Document document;
  document.member("format", "tare-profile");
  document.member("version", report_json_version);
  document.member(
      "recording",
      Json::object({{"command", recording.origin().command},
                    {"host", recording.origin().host},
                    {"started_ns", recording.origin().start_unix_ns},
                    {"complete", recording.ending() == TARE_ENDING_COMPLETE},
                    {"event", recording.sampling().event},
                    {"unit", recording.sampling().unit},
                    {"mechanism", tare_mechanism_name(recording.sampling().mechanism)},
                    {"kernel_sampled", recording.has(TARE_SAMPLE_KERNEL)},
                    {"total", totals.events == TARE_MISSING ? Json() : Json(totals.events)},
                    {"total_is_estimated", totals.events != TARE_MISSING && totals.coverage < 1},
                    {"samples", profile.samples},
                    {"weight", profile.weight},
                    {"lost", profile.lost},
                    {"throttles", profile.throttles},
                    {"overhead", totals.spent},
                    {"coverage", profile.coverage.share(TARE_ROLE_SAMPLES)},
                    {"gaps", profile.coverage.gap_count()}}));
  return document;
}

Json name_or_null(const Profile &profile, Index function) {
  return function == none ? Json() : Json(profile.function(function).name);
}

Json tally_json(const Profile &profile, Index function, const Tally &tally) {
  Json row = Json::object();
  if (function != none) {
    const Function &known = profile.function(function);
    row.set("function", known.name).set("named", known.named);
    row.set("binary", profile.binary(known.binary).identity().path);
  }
  row.set("samples", tally.samples).set("weight", tally.weight);
  return row;
}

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
  if (!is_recorded && !evidence.metered) return {};
  const double recorded = evidence.times.running + evidence.times.faulting;
  const Bounds ns = is_recorded ? Bounds{recorded, recorded} : evidence.metered->on_cpu;
  return Json::object({{"least", std::llround(ns.least)}, {"most", std::llround(ns.most)}});
}

Json unsampled_json(const Whole &whole) {
  if (!whole.unsampled) return {};
  Json causes = Json::array();
  for (const std::string &cause : whole.causes) causes.push(cause);
  return Json::object({{"weight", whole.unsampled}, {"causes", causes}});
}

Json request_json(const Profile &profile, const Request &request, const Diagnosis &diagnosis) {
  const Evidence &evidence = diagnosis.evidence;
  const bool has_marks = !request.segments.empty();
  Json threads = Json::array(), functions = Json::array();
  for (const int tid : threads_of(profile, request)) threads.push(tid);
  for (size_t i = 0; i < std::min(shown_excess, diagnosis.functions.size()); i++) {
    const Excess &excess = diagnosis.functions[i];
    functions.push(Json::object({{"function", name_or_null(profile, excess.function)},
                                 {"samples", excess.samples},
                                 {"extra_weight", std::llround(excess.weight)}}));
  }
  const auto start = static_cast<int64_t>(request.start - profile.recording.origin().start_time);
  return Json::object(
      {{"id", request.id},
       {"latency_ns", has_marks ? Json(request.length()) : Json()},
       {"function", name_or_null(profile, diagnosis.function)},
       {"cause", cause_name(diagnosis.cause)},
       {"doubt", *diagnosis.doubt ? Json(diagnosis.doubt) : Json()},
       {"start_ns", has_marks ? Json(start) : Json()},
       {"pid", request.pid},
       {"threads", threads},
       {"samples", evidence.samples.size()},
       {"faults", evidence.faults_are_known ? Json(std::llround(evidence.faults)) : Json()},
       {"times", diagnosis.times ? times_json(*diagnosis.times, has_marks, diagnosis.is_split,
                                              evidence.faults_are_known)
                                 : Json()},
       {"functions", functions},
       {"sampled", evidence.samples_are_known},
       {"on_cpu_ns", has_marks ? on_cpu_json(evidence) : Json()}});
}

Json latency_json(const Requests &requests) {
  Json latency = Json::object({{"min", requests.latency_at(0)}});
  for (const double percentile : shown_percentiles) {
    latency.set(fmt::format("p{}", percentile), requests.latency_at(percentile));
  }
  latency.set("max", requests.latency_at(100));
  return latency;
}

}  // namespace

void write_functions_json(const Profile &profile, size_t limit) {
  Document document = begin_document(profile);
  const Whole whole = whole_of(profile);
  document.member("whole", Json::object({{"weight", whole.weight}, {"meaning", whole.meaning}}));
  document.member("unsampled", unsampled_json(whole));
  document.member("faults_are_partial", profile.has_partial_faults());
  const std::vector<HotFunction> functions = hot_functions(profile);
  const bool has_chains = profile.recording.has(TARE_SAMPLE_CALL_CHAIN);
  document.list("functions", functions, limit, [&](const HotFunction &row) {
    return tally_json(profile, row.function, row)
        .set("with_callees", has_chains ? Json(row.with_callees) : Json());
  });
  document.list("lines", hot_lines(profile, functions, limit), limit, [&](const HotLine &row) {
    return tally_json(profile, row.function, row)
        .set("file", row.line.file)
        .set("line", row.line.number);
  });
  document.list("faults", faulting_functions(profile), limit,
                [&](const HotFunction &row) { return tally_json(profile, row.function, row); });
  document.list("data_sources", hot_sources(profile), limit, [&](const HotData &row) {
    return tally_json(profile, none, row)
        .set("source", row.source)
        .set("mean_latency", row.mean_latency);
  });
  document.list("data_lines", hot_cache_lines(profile), limit, [&](const HotData &row) {
    return tally_json(profile, row.function, row)
        .set("address", fmt::format("{:#x}", row.address))
        .set("mean_latency", row.mean_latency);
  });
  std::vector<std::string> notes = caveats_on(profile, whole);
  if (document.reached_limit()) {
    notes.push_back(fmt::format(
        "The tables stop after row {}, so their sums may fall short. --limit 0 gives all.", limit));
  }
  document.end_with(notes);
}

void write_requests_json(const Profile &profile, const Requests &requests, size_t slowest) {
  const std::vector<Request> &all = requests.slowest_first;
  const Diagnostician diagnostician(profile, requests);
  const bool has_latency = !all.empty() && !requests.by_tag;
  Document document = begin_document(profile);
  document.member("request_count", all.size());
  document.member("incomplete_requests", requests.incomplete);
  document.member("unbalanced_marks", profile.unbalanced_marks);
  document.member("dropped_marks", profile.dropped_marks);
  document.member("latency_ns", has_latency ? latency_json(requests) : Json());
  document.list("histogram", has_latency ? latency_histogram(requests) : std::vector<Bucket>(),
                SIZE_MAX, [](const Bucket &bucket) {
                  return Json::object({{"from_ns", bucket.from_ns},
                                       {"below_ns", bucket.below_ns},
                                       {"requests", bucket.requests}});
                });
  document.member("usual", all.empty() ? Json()
                                       : times_json(diagnostician.usual().times, has_latency,
                                                    diagnostician.usual().is_split,
                                                    diagnostician.usual().has_faults));
  document.list("requests", all, slowest, [&](const Request &request) {
    return request_json(profile, request, diagnostician.diagnose(request));
  });
  document.end_with(caveats_on(profile, requests));
}

}  // namespace tare::cli::profile
