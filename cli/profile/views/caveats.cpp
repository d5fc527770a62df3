#include "profile/views/caveats.h"

#include <fmt/format.h>

#include <algorithm>

#include "profile/requests/counted_cause.h"
#include "profile/requests/event_names.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::profile {
namespace {

constexpr double least_noted_cost = 0.05;

void add_caveat_on_stacks(const Profile &profile, std::vector<std::string> &notes) {
  const ShortStacks stacks = short_stacks_of(profile);
  if (!stacks.truncated && !stacks.not_unwound) return;
  std::vector<std::string> parts;
  const auto add = [&](uint64_t weight, const char *what) {
    if (weight) parts.push_back(coverage_text(1.0 * weight / profile.weight) + what);
  };
  add(stacks.truncated, " were too deep and end in [truncated]");
  add(stacks.not_unwound, " could not be followed and end in [not unwound]");
  notes.push_back(
      fmt::format("Of the samples' stacks, {}. Their outer callers are missing, so shares with "
                  "callees can be too low by as much.",
                  join(parts, ", and ")));
}

void add_caveats_on_kinds(const Requests &requests, std::vector<std::string> &notes) {
  if (!kinds_are_mostly_rare(requests)) return;
  notes.push_back(
      fmt::format("Most requests are of kinds that came fewer than {} times. Those are all judged "
                  "against one usual request. A kind should not hold an id or a key.",
                  least_of_a_kind));
}

void add_caveats_on_counts(const Profile &profile, std::vector<std::string> &notes) {
  if (profile.counted_events.empty()) return;
  const std::optional<size_t> work = counted_instructions(profile);
  if (!work) {
    notes.emplace_back("Instructions were not counted, so a stall cannot be told from more work.");
  } else if (counts_kernel_mode(profile.counted_events[*work])) {
    notes.emplace_back(
        "Instructions were counted in the kernel too, so interrupts, and page faults that were "
        "not seen, pass for a request's own work.");
  } else {
    notes.emplace_back(
        "Instructions were counted in user mode alone, so the counts say nothing of time in the "
        "kernel. To count that too, add :uk to each event.");
  }
}

void add_caveats_on_probes(const Profile &profile, std::vector<std::string> &notes) {
  if (!profile.has_probes()) return;
  if (profile.lost) notes.emplace_back("Hits of the probes may be among the lost records.");
  const double share = profile.coverage.share_of_elapsed(TARE_ROLE_BEGINS);
  if (share >= 1) return;
  notes.push_back(fmt::format(
      "To keep to the budget, the probes were on for {} of the time, and only requests that lay "
      "wholly in that time are here. Long ones are missed most often, so the high percentiles "
      "may be too low. A larger budget covers more.",
      coverage_text(share)));
}

void add_caveats_on_waits(const Profile &profile, std::vector<std::string> &notes) {
  const double share = profile.coverage.share(TARE_ROLE_WAITS);
  const double of_requests = profile.has_probes() ? profile.coverage.share(TARE_ROLE_BEGINS) : 1;
  if (!profile.recording.streams_for(TARE_ROLE_WAITS) || share >= of_requests) return;
  notes.push_back(fmt::format("Where requests waited was recorded for {} of the CPU time.",
                              coverage_text(share)));
}

void add_caveats_on_blocking(const Profile &profile, std::vector<std::string> &notes) {
  const Recording &recording = profile.recording;
  if (!recording.has(TARE_SAMPLE_WAITS)) return;
  const double share = profile.coverage.share(TARE_ROLE_WAKERS);
  if (!recording.has(TARE_SAMPLE_KERNEL)) {
    notes.emplace_back(
        "Where requests blocked, and who woke them, is recorded only if the kernel is sampled.");
  } else if (!recording.streams_for(TARE_ROLE_WAKERS)) {
    notes.emplace_back(
        "Who woke a request was not recorded. That takes root, outside any container's pid "
        "namespace; see `tare doctor`.");
  } else if (share < profile.coverage.share(TARE_ROLE_WAITS)) {
    notes.push_back(fmt::format(
        "Who woke a request was recorded for {} of the CPU time. That takes room in the budget, "
        "and the rights that `tare doctor` checks.",
        coverage_text(share)));
  }
}

double cost_share_in_bursts(const Profile &profile) {
  double cost_ns = 0, cpu_ns = 0;
  for (const SampledSpan &span : profile.coverage.sampled_spans()) {
    if (span.scale > 1) cost_ns += span.cost_ns, cpu_ns += span.cpu_ns;
  }
  return cpu_ns > 0 ? std::min(1.0, cost_ns / cpu_ns) : 0;
}

void add_caveats_on_pairing(const Profile &profile, const Requests &requests,
                            std::vector<std::string> &notes) {
  if (profile.unbalanced_marks) {
    notes.push_back(
        fmt::format("The {} made {}: a begin inside another request, or an end outside any.",
                    profile.has_probes() ? "probes" : "program",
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
  add_caveats_on_probes(profile, notes);
  if (requests.by_tag) {
    notes.emplace_back(
        "These requests have a register tag and no marks. Their latency, their time off a CPU "
        "and those that no sample fell in are unknown, and they are ranked by their samples.");
    if (profile.coverage.gap_count())
      notes.emplace_back("Requests in a gap are missing, and one that a gap cuts looks shorter.");
  } else if (requests.all.slowest_first.empty()) {
    notes.emplace_back(
        profile.has_probes()
            ? "The recording has no whole request: no hit of the first probe was followed by one "
              "of the second in the same thread."
            : "The recording has no whole request. Mark each with tare_request_begin() and "
              "tare_request_end(), or record with --request.");
  }
}

void add_caveats_on_causes(const Profile &profile, const Requests &requests,
                           std::vector<std::string> &notes) {
  const Recording &recording = profile.recording;
  add_caveats_on_kinds(requests, notes);
  add_caveats_on_counts(profile, notes);
  add_caveats_on_waits(profile, notes);
  const bool has_readings = std::any_of(
      profile.threads.begin(), profile.threads.end(),
      [](const Thread &thread) { return !thread.usage.empty() && thread.usage.back().cpu_ns > 0; });
  if (!recording.has(TARE_SAMPLE_SWITCHES)) {
    notes.emplace_back(has_readings ? "Context switches were not recorded. Only a slow request's "
                                      "own readings tell running from waiting."
                                    : "Context switches were not recorded, so blocking and "
                                      "preemption cannot be seen.");
  } else if (const double share = profile.coverage.share(TARE_ROLE_SWITCHES);
             profile.has_probes() && share < profile.coverage.share(TARE_ROLE_BEGINS)) {
    notes.push_back(fmt::format(
        "Context switches were recorded for {} of the CPU time. In the rest, running cannot be "
        "told from waiting.",
        coverage_text(share)));
  } else if (!profile.has_probes() && share < 1) {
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

std::vector<std::string> caveats_on_file(const Profile &profile) {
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
  return notes;
}

std::vector<std::string> common_caveats(const Profile &profile, const Mentions &mentions) {
  std::vector<std::string> notes = caveats_on_file(profile);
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
  add_caveat_on_stacks(profile, notes);
  for (std::string &note : notes_on(mentions.nameless())) notes.push_back(std::move(note));
  return notes;
}

}  // namespace

std::vector<std::string> caveats_on(const Profile &profile, const SampleTotal &whole,
                                    const Mentions &mentions) {
  std::vector<std::string> notes = common_caveats(profile, mentions);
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

std::vector<std::string> caveats_on(const Profile &profile, const Requests &requests,
                                    const Mentions &mentions) {
  std::vector<std::string> notes = common_caveats(profile, mentions);
  add_caveats_on_pairing(profile, requests, notes);
  if (!requests.by_tag && !requests.all.slowest_first.empty())
    add_caveats_on_causes(profile, requests, notes);
  if (mentions.has_blocking()) add_caveats_on_blocking(profile, notes);
  return notes;
}

std::vector<std::string> caveats_on_latencies(const Profile &profile, const Requests &requests) {
  std::vector<std::string> notes = caveats_on_file(profile);
  add_caveats_on_pairing(profile, requests, notes);
  return notes;
}

}  // namespace tare::cli::profile
