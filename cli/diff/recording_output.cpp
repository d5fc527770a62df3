#include <fmt/format.h>

#include "diff/recording_pair.h"
#include "profile/views/json_parts.h"
#include "profile/views/text_parts.h"

namespace tare::cli::diff {
namespace {

using profile::Latencies;

std::string starred(const std::string &text, bool is_beyond_error) {
  return text + (is_beyond_error ? '*' : ' ');
}

std::string rise_text(double a, double b) {
  if (a == b) return "0%";
  if (a == 0 || b == 0) return a == 0 ? "new" : "gone";
  return b < 10 * a ? fmt::format("{:+.1f}%", 100 * (b / a - 1)) : fmt::format("x{:.0f}", b / a);
}

double share_of(const RecordingPair &pair, size_t side, uint64_t weight) {
  const uint64_t whole = pair.sides[side]->whole.weight;
  return whole ? static_cast<double>(weight) / whole : 0;
}

void write_sides(const RecordingPair &pair) {
  for (const RecordingPair::Side *side : pair.sides) {
    const profile::Profile &recorded = side->recorded;
    const uint64_t elapsed = recorded.recording.totals().elapsed_ns;
    write_out(paragraph(side->path + ", of " + fitted(recorded.recording.origin().command, 60),
                        side == pair.sides[0] ? "A: " : "B: "));
    write_out(paragraph(fmt::format("{}: {} {}{}; {}", recorded.recording.sampling().event,
                                    weight_text(recorded, side->whole.weight), side->whole.meaning,
                                    elapsed ? ", over " + short_time(elapsed) : "",
                                    quantity(recorded.samples, "sample")),
                        "   "));
  }
}

void write_functions(const RecordingPair &pair, size_t limit) {
  std::vector<FunctionChange> rows = pair.functions;
  FunctionChange unsampled;
  unsampled.name = profile::unsampled_name;
  for (const size_t side : {0, 1}) unsampled.own[side].weight = pair.sides[side]->whole.unsampled;
  if (unsampled.own[0].weight || unsampled.own[1].weight) {
    rows.insert(rows.begin() + std::min(limit, rows.size()), unsampled);
    limit += limit < SIZE_MAX;
  }
  const profile::Profile &recorded = pair.sides[0]->recorded;
  profile::write_table(
      "Functions, the largest changes first",
      {{"A", Align::right},
       {"B", Align::right},
       {"change ", Align::right},
       {"of A", Align::right},
       {"of B", Align::right},
       {"points ", Align::right},
       {"function", Align::left}},
      rows, limit, [&](const FunctionChange &row) -> std::vector<std::string> {
        const uint64_t a = row.own[0].weight, b = row.own[1].weight;
        const double share_a = share_of(pair, 0, a), share_b = share_of(pair, 1, b);
        // Unsampled time is 0 wherever chance could explain it, so it neither comes nor goes.
        const bool is_comparable = (a && b) || row.own[0].samples || row.own[1].samples;
        return {weight_text(recorded, a),
                weight_text(recorded, b),
                starred(is_comparable ? rise_text(a, b) : "", row.weight_changed),
                profile::percent(share_a, 1),
                profile::percent(share_b, 1),
                starred(fmt::format("{:+.2f}", 100 * (share_b - share_a)), row.share_changed),
                row.name};
      });
}

void write_latencies(const RecordingPair &pair, double percentile, size_t limit) {
  if (pair.all_requests.own[0].ns.empty() && pair.all_requests.own[1].ns.empty()) return;
  std::vector<const KindChange *> rows = {&pair.all_requests};
  for (const KindChange &kind : pair.kinds) rows.push_back(&kind);
  const auto latency_text = [&](const Latencies &own) {
    return own.ns.empty() ? "" : short_time(own.latency_at(percentile));
  };
  profile::write_table(
      fmt::format("Requests at p{}", percentile),
      {{"in A", Align::right},
       {"in B", Align::right},
       {"A", Align::right},
       {"B", Align::right},
       {"change ", Align::right},
       {"kind", Align::left}},
      rows, limit + (limit < SIZE_MAX), [&](const KindChange *row) -> std::vector<std::string> {
        const Latencies &a = row->own[0], &b = row->own[1];
        const std::string change =
            a.ns.empty() || b.ns.empty()
                ? starred(a.ns.empty() ? "new" : "gone", false)
                : starred(rise_text(a.latency_at(percentile), b.latency_at(percentile)),
                          a.differs_at(percentile, b));
        return {profile::grouped(a.ns.size()),
                profile::grouped(b.ns.size()),
                latency_text(a),
                latency_text(b),
                change,
                row == &pair.all_requests ? "[all]" : row->kind.value_or("[no kind]")};
      });
}

Json function_json(const RecordingPair &pair, const FunctionChange &row) {
  const auto own = [&](size_t side) {
    return Json::object({{"samples", row.own[side].samples},
                         {"weight", row.own[side].weight},
                         {"share", share_of(pair, side, row.own[side].weight)}});
  };
  return Json::object({{"function", row.name},
                       {"a", own(0)},
                       {"b", own(1)},
                       {"weight_changed", row.weight_changed},
                       {"share_changed", row.share_changed}});
}

Json requests_json(const KindChange &row) {
  const Latencies &a = row.own[0], &b = row.own[1];
  const auto own = [](const Latencies &side) {
    return Json::object({{"requests", side.ns.size()},
                         {"latency_ns", side.ns.empty() ? Json() : profile::latency_json(side)}});
  };
  Json changed = Json::array();
  for (const double percentile : profile::shown_percentiles) {
    if (!a.ns.empty() && !b.ns.empty() && a.differs_at(percentile, b))
      changed.push(fmt::format("p{}", percentile));
  }
  return Json::object({{"a", own(a)}, {"b", own(b)}, {"changed", changed}});
}

}  // namespace

void write_pair_text(const RecordingPair &pair, size_t limit) {
  write_sides(pair);
  write_functions(pair, limit);
  for (const double percentile : {50, 99}) write_latencies(pair, percentile, limit);
  write_out('\n' +
            paragraph("* is a change beyond sampling error. Two runs of one program can also "
                      "differ by more than that."));
  profile::write_caveats(pair.notes(limit));
}

void write_pair_json(const RecordingPair &pair, size_t limit) {
  profile::JsonWriter document("tare-profile-diff");
  for (const RecordingPair::Side *side : pair.sides) {
    document.member(side == pair.sides[0] ? "a" : "b",
                    profile::recording_json(side->recorded)
                        .set("path", side->path)
                        .set("whole", side->whole.weight)
                        .set("unsampled", side->whole.unsampled));
  }
  document.list("functions", pair.functions, limit,
                [&](const FunctionChange &row) { return function_json(pair, row); });
  document.member("requests", requests_json(pair.all_requests));
  document.list("kinds", pair.kinds, limit,
                [](const KindChange &row) { return requests_json(row).set("kind", row.kind); });
  document.end_with(pair.notes(limit));
}

}  // namespace tare::cli::diff
