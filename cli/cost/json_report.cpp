#include <cmath>

#include "cost/report.h"
#include "support/json.h"

namespace tare::cli::cost {
namespace {

// Raised when a key is removed or changes its meaning, not when one is added.
constexpr int format_version = 1;

Json rounded(std::optional<double> number, double scale = 100) {
  return number ? Json(std::round(*number * scale) / scale) : Json();
}

Json text_or_null(const std::string &text) {
  return text.empty() ? Json() : Json(text);
}

template <typename Rows, typename Describe>
Json array_of(const Rows &rows, Describe describe) {
  Json array = Json::array();
  for (const auto &row : rows) array.push(describe(row));
  return array;
}

Json describe_events(const Events &events) {
  return Json::object({{"kind", events.hardware ? "hardware" : "software"},
                       {"names", array_of(events.names, text_or_null)},
                       {"reason", text_or_null(events.reason)}});
}

Json describe_host(const Host &host) {
  return Json::object({{"cpu", text_or_null(host.cpu)},
                       {"cpu_id", text_or_null(host.cpu_id)},
                       {"architecture", host.architecture},
                       {"kernel", host.kernel},
                       {"governor", text_or_null(host.governor)},
                       {"hypervisor", text_or_null(host.hypervisor)},
                       {"kpti", host.kpti}});
}

Json describe_published(const std::optional<PublishedCost> &published) {
  if (!published) return {};
  return Json::object({{"source", published_source},
                       {"cpu", published->cpu},
                       {"events", 2},
                       {"unit", "cycles"},
                       {"syscall", published->syscall_cycles},
                       {"user", published->user_cycles}});
}

Json describe_timer(const Timer &timer) {
  return Json::object({{"name", timer.name},
                       {"unit", "ns"},
                       {"tick", timer.ns_per_tick},
                       {"step", rounded(timer.step * timer.ns_per_tick)},
                       {"min", rounded(timer.least_cost * timer.ns_per_tick)},
                       {"mean", rounded(timer.mean_cost * timer.ns_per_tick)}});
}

Json describe_bin(const Bin &bin) {
  return Json::object({{"from", rounded(bin.from)}, {"to", rounded(bin.to)}, {"count", bin.count}});
}

Json with_timings(Json json, const Timings &timings) {
  if (!timings) return json.set("reason", timings.missing);
  const Distribution &ns = timings.ns;
  json.set("unit", "ns").set("calls", timings.calls).set("batch", timings.batch);
  const std::pair<const char *, double> figures[] = {
      {"first", timings.first}, {"min", ns.minimum},       {"q1", ns.lower_quartile},
      {"median", ns.median},    {"q3", ns.upper_quartile}, {"p99", ns.p99},
      {"max", ns.maximum},      {"mean", ns.mean},         {"deviation", ns.deviation}};
  for (const auto &[key, figure] : figures) json.set(key, rounded(figure));
  return json.set("histogram", array_of(ns.histogram, describe_bin));
}

Json describe_subject(const std::string &operation, const Subject &subject) {
  return Json::object({{"operation", operation},
                       {"path", path_name(subject.path)},
                       {"events", subject.events.size()}});
}

// Sets `timed` and `missing` to the rows that are wanted.
template <typename Wanted>
void add_calls(Json &json, const char *timed, const char *missing, const Study &study,
               Wanted wanted) {
  Json results = Json::array(), gaps = Json::array();
  for (const CallCost &cost : study.calls) {
    if (!wanted(cost.subject)) continue;
    Json row = with_timings(describe_subject(cost.operation, cost.subject), cost.timings);
    if (cost.speedup) row.set("speedup", rounded(cost.speedup));
    if (cost.speedup_over_papi) row.set("speedup_over_papi", rounded(cost.speedup_over_papi));
    (cost.timings ? results : gaps).push(std::move(row));
  }
  json.set(timed, std::move(results)).set(missing, std::move(gaps));
}

Json describe_against(const Study &study) {
  if (study.papi_version.empty()) return {};
  Json json = Json::object({{"library", study.papi_file()}, {"version", study.papi_version}});
  add_calls(json, "results", "missing", study,
            [](const Subject &subject) { return subject.path == Path::papi; });
  return json;
}

Json describe_slow_call(const SlowCall &call) {
  const Disturbances &evidence = call.evidence;
  return Json::object({{"call", call.number},
                       {"ns", rounded(call.ns)},
                       {"cause", call.cause},
                       {"page_faults", evidence.page_faults},
                       {"switches", evidence.switches},
                       {"refreshes", evidence.refreshes},
                       {"retries", evidence.retries},
                       {"interrupts", evidence.interrupts},
                       {"planted", text_or_null(call.planted)}});
}

Json describe_outliers(const Outliers &found) {
  Json json = describe_subject("read", found.subject);
  if (!found.missing.empty()) return json.set("reason", found.missing);
  return json.set("unit", "ns")
      .set("calls", found.reads)
      .set("median", rounded(found.median_ns))
      .set("threshold", rounded(found.threshold_ns))
      .set("refreshes", found.refreshes)
      .set("retries", found.retries)
      .set("fallbacks", found.fallbacks)
      .set("chance_of_interrupt", rounded(found.chance_of_interrupt, 1e4))
      .set("slow_calls", array_of(found.calls, describe_slow_call));
}

Json describe_read_in_work(const ReadInWork &read) {
  Json json = with_timings(describe_subject("read", read.subject), read.timings);
  if (!read.timings) return json;
  Json split = Json::object();
  for (size_t i = 0; i < read.parts.size(); i++) {
    split.set(part_kinds[i].key, Json::object({{"count", read.parts[i].count},
                                               {"reason", text_or_null(read.parts[i].missing)}}));
  }
  return json.set("split", split)
      .set("work_ns", rounded(read.work_ns))
      .set("work_change_percent", rounded(read.change_percent));
}

Json describe_workload(const WorkloadCost &cost) {
  return Json::object({{"workload", cost.name},
                       {"description", cost.description},
                       {"runs", cost.runs},
                       {"work_ns", rounded(cost.work_ns)},
                       {"noise_percent", rounded(cost.noise_percent)},
                       {"reads", array_of(cost.reads, describe_read_in_work)}});
}

Json describe_switch(const SwitchCost &cost) {
  return with_timings(Json::object({{"counters", cost.counters}, {"state", cost.state}}),
                      cost.timings)
      .set("added", rounded(cost.added_ns))
      .set("added_percent", rounded(cost.added_percent));
}

}  // namespace

std::string as_json(const Study &study) {
  Json json = Json::object({{"format", "tare-cost"},
                            {"version", format_version},
                            {"tare", tare_version()},
                            {"iterations", study.request.iterations},
                            {"interrupted", study.interrupted_by != 0},
                            {"machine", describe_host(study.host)},
                            {"published", describe_published(study.host.published)},
                            {"events", describe_events(study.events)},
                            {"user_mechanism", text_or_null(study.user_mechanism)},
                            {"syscall_note", text_or_null(study.events.syscall_note)},
                            {"timer", describe_timer(study.timer)}});
  add_calls(json, "results", "missing", study,
            [](const Subject &subject) { return subject.path != Path::papi && !subject.fenced; });
  add_calls(json, "fenced", "fenced_missing", study,
            [](const Subject &subject) { return subject.fenced; });
  return json.set("against", describe_against(study))
      .set("outliers", array_of(study.outliers, describe_outliers))
      .set("workloads", array_of(study.workloads, describe_workload))
      .set("context_switch", array_of(study.switches, describe_switch))
      .indented();
}

}  // namespace tare::cli::cost
