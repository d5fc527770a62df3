#include "profile/views/caveats.h"
#include "profile/views/hot_spots.h"
#include "profile/views/json_parts.h"
#include "profile/views/views.h"

namespace tare::cli::profile {
namespace {

Json sample_sum_json(const Profile &profile, Index function, const SampleSum &sample_sum,
                     Mentions &mentions) {
  Json row = Json::object();
  if (function != none) {
    const Function &known = profile.function(function);
    row.set("function", mentions.name(function)).set("named", known.named);
    row.set("binary", profile.binary(known.binary).identity().path);
  }
  row.set("samples", sample_sum.samples).set("weight", sample_sum.weight);
  return row;
}

Json unsampled_json(const SampleTotal &whole) {
  if (!whole.unsampled) return {};
  Json causes = Json::array();
  for (const std::string &cause : whole.causes) causes.push(cause);
  return Json::object({{"weight", whole.unsampled}, {"causes", causes}});
}

}  // namespace

void write_functions_json(const Profile &profile, size_t limit) {
  JsonWriter document("tare-profile");
  document.member("recording", recording_json(profile));
  Mentions mentions(profile);
  const SampleTotal whole = sample_total_of(profile);
  document.member("whole", Json::object({{"weight", whole.weight}, {"meaning", whole.meaning}}));
  document.member("unsampled", unsampled_json(whole));
  document.member("faults_are_partial", profile.has_partial_faults());
  const std::vector<HotFunction> functions = hot_functions(profile);
  const bool has_chains = profile.recording.has(TARE_SAMPLE_CALL_CHAIN);
  document.list("functions", functions, limit, [&](const HotFunction &row) {
    return sample_sum_json(profile, row.function, row, mentions)
        .set("with_callees", has_chains ? Json(row.with_callees) : Json());
  });
  document.list("lines", hot_lines(profile, functions, limit), limit, [&](const HotLine &row) {
    return sample_sum_json(profile, row.function, row, mentions)
        .set("file", row.line.file)
        .set("line", row.line.number);
  });
  document.list("faults", faulting_functions(profile), limit, [&](const HotFunction &row) {
    return sample_sum_json(profile, row.function, row, mentions);
  });
  document.list("data_sources", hot_sources(profile), limit, [&](const HotData &row) {
    return sample_sum_json(profile, none, row, mentions)
        .set("source", row.source)
        .set("mean_latency", row.mean_latency);
  });
  document.list("data_lines", hot_cache_lines(profile), limit, [&](const HotData &row) {
    return sample_sum_json(profile, row.function, row, mentions)
        .set("address", fmt::format("{:#x}", row.address))
        .set("mean_latency", row.mean_latency);
  });
  std::vector<std::string> notes = caveats_on(profile, whole, mentions);
  if (document.reached_limit()) {
    notes.push_back(fmt::format(
        "The tables stop after row {}, so their sums may fall short. --limit 0 gives all.", limit));
  }
  document.end_with(notes);
}

}  // namespace tare::cli::profile
