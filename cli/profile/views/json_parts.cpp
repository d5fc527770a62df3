#include "profile/views/json_parts.h"

#include "profile/views/sample_total.h"

namespace tare::cli::profile {
namespace {

constexpr int report_json_version = 1;

Json stack_json(const Profile &profile, Index stack, Mentions &mentions) {
  Json names = Json::array();
  for (const Index function : functions_in(profile, stack)) names.push(mentions.name(function));
  return names;
}

}  // namespace

std::string compact(const Json &value) {
  std::string text = value.one_line();
  text.pop_back();
  return text;
}

JsonWriter::JsonWriter(const char *format) {
  member("format", format);
  member("version", report_json_version);
}

Json recording_json(const Profile &profile) {
  const Recording &recording = profile.recording;
  const tare_sample_totals &totals = recording.totals();
  const ShortStacks stacks = short_stacks_of(profile);
  const int64_t rank = recording.origin().rank;
  return Json::object({{"command", recording.origin().command},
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
                       {"gaps", profile.coverage.gap_count()},
                       {"rank", rank < 0 ? Json() : Json(rank)},
                       {"truncated_weight", stacks.truncated},
                       {"not_unwound_weight", stacks.not_unwound}});
}

Json &add_wait_json(Json &object, const Profile &profile, const Wait &wait, Mentions &mentions) {
  mentions.add_wait(wait);
  Json other;
  if (wait.other_pid || wait.other_tid || wait.other_name != none || wait.waker_stack != none) {
    other = Json::object(
        {{"pid", wait.other_pid ? Json(wait.other_pid) : Json()},
         {"tid", wait.other_tid ? Json(wait.other_tid) : Json()},
         {"name", wait.other_name == none ? Json() : Json(profile.other_names[wait.other_name])}});
    if (!wait.preempted) other.set("stack", stack_json(profile, wait.waker_stack, mentions));
  }
  return object.set("stack", stack_json(profile, wait.stack, mentions))
      .set("woken_by", wait.preempted ? Json() : other)
      .set("preempted_by", wait.preempted ? other : Json());
}

}  // namespace tare::cli::profile
