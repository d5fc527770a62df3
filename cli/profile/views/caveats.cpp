#include "profile/views/caveats.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::profile {
namespace {

constexpr double least_noted_cost = 0.05;

void add_caveats_on_code(const Profile &profile, std::vector<std::string> &notes) {
  std::vector<bool> has_unnamed(profile.code.binaries().size());
  for (const Thread &thread : profile.threads) {
    for (const std::vector<Sample> *list : {&thread.samples, &thread.faults}) {
      for (const Sample &sample : *list) {
        for (const Index index : {profile.function_of(sample.place), profile.owner_of(sample)}) {
          if (!profile.function(index).named) has_unnamed[profile.function(index).binary] = true;
        }
      }
    }
  }
  for (Index index = 0; index < has_unnamed.size(); index++) {
    if (!has_unnamed[index]) continue;
    Binary &binary = profile.binary(index);
    const Identity &identity = binary.identity();
    if (index == Code::unmapped) {
      notes.emplace_back(
          "Some samples are outside any recorded mapping, and are shown as addresses.");
    } else if (index == Code::remapped) {
      notes.emplace_back(
          "Some batched samples have no time of their own, and their addresses held other code "
          "since the drain before. They are shown as addresses in [remapped]. Record with "
          "--unbatched to name them.");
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

double cost_share_in_bursts(const Profile &profile) {
  double cost_ns = 0, cpu_ns = 0;
  for (const SampledSpan &span : profile.coverage.sampled_spans()) {
    if (span.scale > 1) cost_ns += span.cost_ns, cpu_ns += span.cpu_ns;
  }
  return cpu_ns > 0 ? std::min(1.0, cost_ns / cpu_ns) : 0;
}

}  // namespace

std::vector<std::string> caveats_on(const Profile &profile) {
  std::vector<std::string> notes = profile.recorder_notes;
  const Recording &recording = profile.recording;
  if (recording.ending() == TARE_ENDING_CUT_SHORT) {
    notes.emplace_back(
        "The recording was cut short: its recorder was killed, filled the disk or is still "
        "running. It is read up to its last whole drain, and the totals may lag.");
  } else if (recording.ending() == TARE_ENDING_DAMAGED) {
    notes.emplace_back(!profile.holes.empty()
                           ? "The recording is damaged. Its samples and requests are missing for "
                             "the damaged parts, and the totals may lag."
                           : "The recording is damaged. It is read up to its last good record, and "
                             "the totals may lag.");
  }
  if (profile.coverage.gap_count()) {
    notes.push_back(fmt::format(
        "To keep to the budget, sampling ran in bursts, for {} of the CPU time. The samples beside "
        "each gap stand for it too, so weights and shares are estimates, and what happened only in "
        "a gap is missing.",
        coverage_text(profile.coverage.share(TARE_ROLE_SAMPLES))));
  }
  if (profile.lost) {
    notes.push_back(fmt::format("The ring was full for {}. No function has the samples among them.",
                                quantity(profile.lost, "lost record")));
  }
  if (profile.has_partial_faults()) {
    notes.emplace_back(
        "Page faults were sampled in only a part of the run, and are not scaled up, so a function "
        "may have had more.");
  }
  if (profile.throttles) {
    notes.push_back(
        fmt::format("The kernel throttled sampling {}. No function has what ran meanwhile. Use a "
                    "longer period.",
                    quantity(profile.throttles, "time")));
  }
  add_caveats_on_code(profile, notes);
  return notes;
}

std::vector<std::string> caveats_on(const Profile &profile, const Whole &whole) {
  std::vector<std::string> notes = caveats_on(profile);
  if (const double cost = cost_share_in_bursts(profile); cost > least_noted_cost) {
    notes.push_back(fmt::format(
        "Recording took about {:.0f}% of the CPU time in the bursts. That is taken off the share "
        "of "
        "{}, which is rough as a result.",
        100 * cost, profile.recording.has(TARE_SAMPLE_KERNEL) ? "the kernel" : unsampled_name));
  }
  if (whole.unsampled) {
    notes.push_back(fmt::format("No sample could fall in {:.1f}% of the whole, which is {}: {}.",
                                100.0 * whole.unsampled / whole.weight, unsampled_name,
                                join(whole.causes, "; or ")));
  }
  if (!whole.is_complete && !whole.causes.empty()) {
    notes.push_back(
        fmt::format("The event's total was not counted throughout, so shares may leave out {}.",
                    join(whole.causes, "; or ")));
  }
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
    if (profile.coverage.gap_count())
      notes.emplace_back("Requests in a gap are missing, and one that a gap cuts looks shorter.");
  } else if (requests.slowest_first.empty()) {
    notes.emplace_back(
        "The recording has no whole request. Mark each with tare_request_begin() and "
        "tare_request_end().");
  } else {
    const bool has_readings =
        std::any_of(profile.threads.begin(), profile.threads.end(), [](const Thread &thread) {
          return !thread.usage.empty() && thread.usage.back().cpu_ns > 0;
        });
    if (!recording.has(TARE_SAMPLE_SWITCHES)) {
      notes.emplace_back(has_readings ? "Context switches were not recorded. Only a slow request's "
                                        "own readings tell running from waiting."
                                      : "Context switches were not recorded, so blocking and "
                                        "preemption cannot be seen.");
    } else if (const double share = profile.coverage.share(TARE_ROLE_SWITCHES); share < 1) {
      notes.push_back(fmt::format(
          "Context switches were recorded for {} of the CPU time. Every request has its latency. "
          "In the rest, only a slow request's own readings tell running from waiting.",
          coverage_text(share)));
    }
    if (!recording.has(TARE_SAMPLE_FAULTS) && !has_readings) {
      notes.emplace_back("Page faults were not recorded, so they cannot be seen as a cause.");
    }
    if (!recording.has(TARE_SAMPLE_KERNEL)) {
      notes.emplace_back(std::string("The kernel was not sampled, so a request that is slow for "
                                     "its work in system calls has ") +
                         (has_readings ? "no function." : "the cause unknown."));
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
