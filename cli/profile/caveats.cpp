#include "profile/caveats.h"

#include <fmt/core.h>

#include "report/wording.h"

namespace tare::cli::profile {
namespace {

using report::quantity;

void add_caveats_on_code(const Profile &profile, std::vector<std::string> &notes) {
  const Code &code = profile.code;
  std::vector<bool> has_unnamed(code.binary_count());
  for (const Thread &thread : profile.threads) {
    for (const std::vector<Sample> *list : {&thread.samples, &thread.faults}) {
      for (const Sample &sample : *list) {
        for (const Index index : {profile.function_of(sample.place), profile.owner_of(sample)}) {
          if (!profile.function(index).named) has_unnamed[profile.function(index).binary] = true;
        }
      }
    }
  }
  for (Index index = 0; index < code.binary_count(); index++) {
    if (!has_unnamed[index]) continue;
    Binary &binary = code.binary(index);
    const Identity &identity = binary.identity();
    if (index == Code::unmapped) {
      notes.emplace_back(
          "Some samples are outside any recorded mapping, and are shown as addresses.");
    } else if (!binary.problem().empty()) {
      notes.push_back(
          fmt::format("{} {}, so it is shown as {}.",
                      index == Code::kernel ? "The kernel" : identity.path, binary.problem(),
                      identity.kind == Identity::Kind::file ? "offsets in the file" : "addresses"));
    } else if (identity.kind == Identity::Kind::file && binary.is_stripped()) {
      notes.push_back(fmt::format(
          "{} is stripped, so functions that it does not export are shown as addresses. "
          "Install its debug file, or name its folder in TARE_DEBUG_PATH.",
          identity.path));
    }
  }
}

}  // namespace

std::vector<std::string> caveats_on(const Profile &profile) {
  std::vector<std::string> notes = profile.recorder_notes;
  const Recording &recording = profile.recording;
  if (recording.ending() == TARE_ENDING_CUT_SHORT) {
    notes.emplace_back(
        "The recording was cut short: its recorder was killed, filled the disk or is still "
        "running. It is read up to its last whole record, and the totals may lag.");
  } else if (recording.ending() == TARE_ENDING_DAMAGED) {
    notes.emplace_back(
        "The recording is damaged. It is read up to its last good record, and the totals may lag.");
  }
  if (profile.lost) {
    notes.push_back(
        fmt::format("The ring was full for {}. Shares leave out the samples among them; the "
                    "counter's total does not.",
                    quantity(profile.lost, "lost record")));
  }
  if (profile.has_partial_faults()) {
    notes.emplace_back(
        "Page faults were sampled in only a part of the run, so a function may have had more.");
  }
  if (profile.throttles) {
    notes.push_back(
        fmt::format("The kernel throttled sampling {}. Shares leave out what ran meanwhile; the "
                    "counter's total does not. Use a longer period.",
                    quantity(profile.throttles, "time")));
  }
  add_caveats_on_code(profile, notes);
  return notes;
}

std::vector<std::string> caveats_on(const Profile &profile, const Requests &requests) {
  std::vector<std::string> notes = caveats_on(profile);
  const Recording &recording = profile.recording;
  if (profile.unbalanced_marks) {
    notes.push_back(
        fmt::format("The program made {}: a begin inside another request, or an end outside any.",
                    quantity(profile.unbalanced_marks, "unbalanced mark")));
  }
  if (profile.dropped_marks) {
    notes.push_back(fmt::format("A thread's buffer was full for {}.",
                                quantity(profile.dropped_marks, "dropped mark")));
  }
  if (requests.incomplete) {
    notes.push_back(fmt::format("Left out for want of a beginning or an end: {}.",
                                quantity(requests.incomplete, "request")));
  }
  if (requests.by_tag) {
    notes.emplace_back(
        "These requests have a register tag and no marks. Their latency, their time off a CPU "
        "and those that no sample fell in are unknown, and they are ranked by their samples.");
  } else if (requests.slowest_first.empty()) {
    notes.emplace_back(
        "The recording has no whole request. Mark each with tare_request_begin() and "
        "tare_request_end().");
  } else {
    if (!recording.has(TARE_SAMPLE_SWITCHES)) {
      notes.emplace_back(
          "Context switches were not recorded, so blocking and preemption cannot be seen.");
    }
    if (!recording.has(TARE_SAMPLE_FAULTS)) {
      notes.emplace_back("Page faults were not recorded, so they cannot be seen as a cause.");
    }
    if (!recording.has(TARE_SAMPLE_KERNEL)) {
      notes.emplace_back(
          "The kernel was not sampled, so a request that is slow for its work in system calls has "
          "the cause unknown.");
    }
    if (!recording.sampling().has_time && !recording.has(TARE_SAMPLE_TAG)) {
      notes.emplace_back(
          "The samples have neither a usable time nor a register tag, so none is tied to a "
          "request.");
    }
  }
  return notes;
}

}  // namespace tare::cli::profile
