#include "profile/views/breakdown.h"
#include "profile/views/json_parts.h"
#include "profile/views/sample_total.h"
#include "profile/views/text_parts.h"

namespace tare::cli::profile {
namespace {

// By member; each has a sample, and so a function.
std::vector<const Spread *> hottest_functions(const Breakdown &breakdown) {
  std::vector<const Spread *> hottest(breakdown.members.size());
  for (const Spread &spread : breakdown.functions) {
    for (const auto &[member, own] : spread.by_member) {
      if (!hottest[member] || own.weight > hottest[member]->by_member.at(member).weight)
        hottest[member] = &spread;
    }
  }
  return hottest;
}

std::string member_text(const Breakdown &breakdown, size_t member) {
  return breakdown.label(member) + ' ' + fitted(breakdown.members[member].name, 16);
}

void write_members(const Breakdown &breakdown, size_t limit) {
  const std::vector<const Spread *> hottest = hottest_functions(breakdown);
  const bool is_in_ns = breakdown.event->unit == "ns";
  write_table(fmt::format("By {}", by_name(breakdown.by)),
              {{"share", Align::right},
               {is_in_ns ? "time" : "events", Align::right},
               {"samples", Align::right},
               {by_name(breakdown.by), Align::left},
               {"hottest function", Align::left}},
              breakdown.members_in_order(), limit, [&](size_t member) -> std::vector<std::string> {
                const Estimate &own = breakdown.members[member].all;
                return {percent(own.weight, breakdown.whole), weight_text(is_in_ns, own.weight),
                        grouped(own.samples), member_text(breakdown, member),
                        hottest[member]->function};
              });
}

void write_spreads(const Breakdown &breakdown, size_t limit) {
  const bool is_in_ns = breakdown.event->unit == "ns";
  write_table(fmt::format("Functions, for each {}", by_name(breakdown.by)),
              {{"share", Align::right},
               {"min", Align::right},
               {"mean", Align::right},
               {"max", Align::right},
               {"max/mean", Align::right},
               {"max in", Align::left},
               {"function", Align::left}},
              breakdown.functions, limit, [&](const Spread &row) -> std::vector<std::string> {
                return {percent(row.all.weight, breakdown.whole),
                        weight_text(is_in_ns, row.least),
                        weight_text(is_in_ns, row.mean),
                        weight_text(is_in_ns, row.most),
                        fmt::format("{:.2f}{}", row.mean > 0 ? row.most / row.mean : 1,
                                    row.is_beyond_error ? '*' : ' '),
                        breakdown.label(row.most_in),
                        row.function};
              });
  if (!breakdown.functions.empty()) write_out("\n* is an imbalance beyond sampling error.\n");
}

Json member_json(const Breakdown &breakdown, size_t index) {
  const Member &member = breakdown.members[index];
  Json row = Json::object({{"id", index},
                           {"rank", member.rank < 0 ? Json() : Json(member.rank)},
                           {"host", member.host},
                           {"pid", member.pid ? Json(member.pid) : Json()},
                           {"tid", member.tid ? Json(member.tid) : Json()},
                           {"name", member.name}});
  if (breakdown.is_of_requests) {
    row.set("requests", member.requests.ns.size()).set("latency_ns", latency_json(member.requests));
  } else {
    row.set("samples", member.all.samples).set("weight", member.all.weight);
  }
  return row;
}

Json spread_json(const Spread &spread) {
  Json members = Json::array();
  for (const auto &[member, own] : spread.by_member)
    members.push(Json::object({{"id", member}, {"samples", own.samples}, {"weight", own.weight}}));
  return Json::object({{"function", spread.function},
                       {"named", spread.named},
                       {"binary", spread.binary},
                       {"samples", spread.all.samples},
                       {"weight", spread.all.weight},
                       {"min", spread.least},
                       {"mean", spread.mean},
                       {"max", spread.most},
                       {"max_in", spread.most_in},
                       {"imbalance", spread.most / spread.mean},
                       {"beyond_error", spread.is_beyond_error},
                       {"members", members}});
}

}  // namespace

void write_breakdown_text(const Breakdown &breakdown, size_t limit) {
  const SampledEvent &event = *breakdown.event;
  Table heading({{"", Align::left}, {"", Align::left}});
  heading.add({"command", fitted(breakdown.command, 66)});
  if (breakdown.recordings.size() > 1)
    heading.add({"recordings", grouped(breakdown.recordings.size())});
  if (breakdown.is_of_requests) {
    write_out(heading.render());
    write_table(fmt::format("Latency, by the {} that began each request", by_name(breakdown.by)),
                latency_columns(by_name(breakdown.by)), breakdown.members_in_order(), limit,
                [&](size_t member) {
                  const Latencies &own = breakdown.members[member].requests;
                  return latency_cells(own.ns.size(), own, member_text(breakdown, member));
                });
  } else {
    heading.add({"event",
                 event.event + (event.has_kernel ? ", user and kernel mode" : ", user mode only")});
    heading.add({"shares",
                 fmt::format("of {}, with {} {}", weight_text(event.unit == "ns", breakdown.whole),
                             percent(breakdown.unsampled, breakdown.whole), unsampled_name)});
    write_out(heading.render());
    if (breakdown.members.empty()) write_out("\nThere are no samples.\n");
    write_members(breakdown, limit);
    write_spreads(breakdown, limit);
  }
  write_caveats(breakdown.notes(limit));
}

void write_breakdown_json(const Breakdown &breakdown, size_t limit) {
  JsonWriter document("tare-breakdown");
  document.member("by", by_name(breakdown.by));
  document.list("recordings", breakdown.recordings, SIZE_MAX, [](const Json &row) { return row; });
  document.list("members", breakdown.members_in_order(), SIZE_MAX,
                [&](size_t member) { return member_json(breakdown, member); });
  if (!breakdown.is_of_requests) {
    document.member("whole", breakdown.whole);
    document.member("unsampled", breakdown.unsampled);
    document.list("functions", breakdown.functions, limit, spread_json);
  }
  document.end_with(breakdown.notes(limit));
}

}  // namespace tare::cli::profile
