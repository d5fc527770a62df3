#include "report/json_output.h"

#include "report/fields.h"
#include "report/mpi_output.h"
#include "report/view.h"
#include "support/output.h"

namespace tare::cli::report {
namespace {

Json json_of(const Process &process) {
  constexpr const char *endings[] = {"exited", "running", "unknown"};
  const bool exited = process.ending == Ending::exited;
  return Json::object({{"file", process.file},
                       {"host", process.host},
                       {"cpu", process.cpu.empty() ? Json() : Json(process.cpu)},
                       {"pid", process.pid},
                       {"rank", process.rank < 0 ? Json() : Json(process.rank)},
                       {"command", process.command},
                       {"started_ns", process.started_ns},
                       {"ended_ns", exited ? Json(process.last_seen_ns) : Json()},
                       {"state", endings[static_cast<size_t>(process.ending)]}});
}

Json json_of(const Event &event) {
  Json causes = Json::array();
  for (const auto &[cause, threads] : event.causes) {
    causes.push(Json::object({{"cause", cause}, {"threads", threads}}));
  }
  const auto in_unit = [&event](const Mean &cost) {
    return cost.get() ? Json(*cost.get() * event.scale) : Json();
  };
  return Json::object({{"name", event.name},
                       {"unit", event.unit},
                       {"machine_wide", event.machine_wide},
                       {"counting_threads", event.counting_threads},
                       {"not_counted", causes},
                       {"own_cost", in_unit(event.own_cost)},
                       {"pair_cost", in_unit(event.pair_cost)}});
}

Json json_of(const SkippedFile &file) {
  return Json::object({{"file", file.file}, {"cause", file.cause}});
}

Json json_of(const Dropped &dropped) {
  return Json::object({{"too_deep", dropped.too_deep},
                       {"too_long", dropped.too_long},
                       {"too_many", dropped.too_many},
                       {"unsaved", dropped.unsaved}});
}

template <typename Item>
Json json_of(const std::vector<Item> &items) {
  Json array = Json::array();
  for (const Item &item : items) array.push(json_of(item));
  return array;
}

Json json_of(const RegionProfile &profile, const Metric &metric) {
  const auto quotient = metric.as_quotient();
  Json events = Json::array();
  for (const size_t event : metric.events()) events.push(profile.events[event].name);
  return Json::object(
      {{"name", metric.name},
       {"unit", metric.unit},
       {"numerator", quotient ? Json(profile.events[quotient->first].name) : Json()},
       {"denominator", quotient ? Json(profile.events[quotient->second].name) : Json()},
       {"formula", *metric.formula() ? Json(metric.formula()) : Json()},
       {"events", events},
       {"missing", *metric.missing() ? Json(metric.missing()) : Json()},
       {"is_rate", metric.is_rate()}});
}

Json head_of(const Report &report, const Contents &contents, const std::vector<PathId> &ids) {
  const RegionProfile &profile = report.profile;
  Json event_list = Json::array(), metric_list = Json::array(), ends = Json::array();
  for (const size_t event : contents.events) event_list.push(json_of(profile.events[event]));
  for (const Metric &metric : contents.metrics) metric_list.push(json_of(profile, metric));
  for (const auto &[end, count] : profile.unmatched_ends) {
    ends.push(Json::object({{"region", end.first},
                            {"inside", end.second == no_path ? Json() : Json(ids[end.second])},
                            {"count", count}}));
  }
  Json head =
      Json::object({{"format", "tare-report"},
                    {"version", output_version},
                    {"tare", tare_version()},
                    {"runs", json_list(report.runs)},
                    {"other_runs", json_list(report.other_runs)},
                    {"by", profile.split == Split::none ? Json() : Json(split_name(profile.split))},
                    {"flat", profile.flat},
                    {"threads", profile.threads}});
  head.set("processes", json_of(profile.processes))
      .set("events", std::move(event_list))
      .set("metrics", std::move(metric_list))
      .set("mpi", mpi_json(profile))
      .set("unmatched_ends", std::move(ends))
      .set("dropped", json_of(profile.dropped))
      .set("skipped", json_of(report.skipped))
      .set("notes", json_list(contents.notes));
  return head;
}

void add_spreads(Fields &fields, const RegionProfile &profile, PathId path,
                 const Contents &contents) {
  fields.open("spread");
  for (const size_t index : contents.events) {
    const Event &event = profile.events[index];
    const std::optional<Spread> spread = contents.spreads.of(path, index);
    if (!spread) continue;
    fields.open(event.name);
    fields.integer("members", static_cast<int64_t>(spread->members));
    fields.count("min", spread->least.net, event);
    fields.real("mean", spread->mean * event.scale);
    fields.count("max", spread->most.net, event);
    fields.real("deviation", spread->deviation * event.scale);
    fields.real("imbalance", spread->imbalance());
    fields.word("status", status_name(spread->estimated ? Status::estimated : Status::exact));
    fields.boolean("joined", contents.spreads.is_joined(path));
    for (const auto &[key, member] :
         {std::pair("min_in", spread->least_member), std::pair("max_in", spread->most_member)}) {
      fields.open(key);
      add_member(fields, profile.processes[profile.members[member].process],
                 profile.members[member].thread);
      fields.close();
    }
    fields.close();
  }
  fields.close();
}

}  // namespace

Json json_list(const std::vector<std::string> &texts) {
  Json array = Json::array();
  for (const std::string &text : texts) array.push(text);
  return array;
}

void write_up_to_array(const Json &object, const char *key) {
  const std::string text = object.indented();
  print_out("{},\n  \"{}\": [", std::string_view(text).substr(0, text.rfind("\n}")), key);
}

void write_json(const Report &report, const Contents &contents) {
  const RegionProfile &profile = report.profile;
  const std::vector<PathId> order = profile.tree.in_order(profile.weights());
  const std::vector<PathId> ids = number_rows(order);
  write_up_to_array(head_of(report, contents, ids), "regions");

  Fields fields(Fields::Syntax::json);
  for (const PathId path : order) {
    add_place(fields, profile.tree, path, ids);
    const PathSums &total = profile.totals[path];
    add_sums(fields, profile, contents, total, total);
    if (profile.split != Split::none) add_spreads(fields, profile, path, contents);
    print_out("{}\n    {{{}", path == order.front() ? "" : ",", fields.take());
    if (profile.split != Split::none) {
      write_out(",\"members\":[");
      const char *separator = "";
      for (const Share &share : profile.shares[path]) {
        const Member &member = profile.members[share.member];
        add_member(fields, profile.processes[member.process], member.thread);
        add_sums(fields, profile, contents, share.sums, total);
        print_out("{}\n      {{{}}}", std::exchange(separator, ","), fields.take());
      }
      write_out("]");
    }
    write_out("}");
  }
  write_out("\n  ]\n}\n");
}

}  // namespace tare::cli::report
