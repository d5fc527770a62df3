#include <algorithm>
#include <cmath>

#include "profile/requests/diagnosis.h"
#include "profile/views/caveats.h"
#include "profile/views/text_parts.h"
#include "profile/views/views.h"
#include "profile/views/waits_text.h"
#include "support/output.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::profile {
namespace {

constexpr size_t shown_kinds = 20;

void write_distribution(const Ranking &requests) {
  Table percentiles({{"", Align::left}, {"", Align::right}});
  percentiles.add({"min", short_time(requests.latency_at(0))});
  for (const double percentile : shown_percentiles) {
    percentiles.add({fmt::format("p{}", percentile), short_time(requests.latency_at(percentile))});
  }
  percentiles.add({"max", short_time(requests.latency_at(100))});
  print_out("\nLatency of {}\n{}", quantity(requests.slowest_first.size(), "request"),
            percentiles.render("  "));

  // The tail is what matters, and a linear bar would hide it.
  constexpr double marks_a_decade = 6;
  Table histogram({{"from", Align::right},
                   {"to below", Align::right},
                   {"requests", Align::right},
                   {"log scale", Align::left}});
  for (const Bucket &bucket : latency_histogram(requests)) {
    const double marks = bucket.requests ? 1 + marks_a_decade * std::log10(bucket.requests) : 0;
    histogram.add({short_time(bucket.from_ns), short_time(bucket.below_ns),
                   grouped(bucket.requests), std::string(static_cast<size_t>(marks), '#')});
  }
  print_out("\n{}", histogram.render("  "));
}

void write_kinds(const Profile &profile, const Requests &requests) {
  Table table(latency_columns("kind"));
  const size_t count = std::min(shown_kinds, requests.kinds.size());
  size_t others = requests.all.slowest_first.size();
  for (size_t i = 0; i < count; i++) {
    const KindOfRequests &each = requests.kinds[i];
    table.add(latency_cells(each.slowest_first.size(), each, kind_name(profile, each.kind)));
    others -= each.slowest_first.size();
  }
  print_out("\nBy kind, the most time first\n{}", table.render("  "));
  if (others) {
    print_out("  and {} of {}, which --json lists\n", quantity(others, "request"),
              quantity(requests.kinds.size() - count, "more kind"));
  }
}

// "+4.100 ms running, +2.000 ms preempted", without parts below a hundredth of the whole.
std::string parts_text(const Times &times, const char *sign, bool is_split) {
  const std::pair<double, const char *> parts[] = {
      {times.running, is_split ? "running" : "running or waiting"},
      {times.faulting, "in page faults"},
      {times.blocked, "blocked"},
      {times.paused, "paused"},
      {times.preempted, "preempted"}};
  std::string text;
  for (const auto &[time, name] : parts) {
    if (time <= times.total() / 100) continue;
    text += fmt::format("{}{}{} {}", text.empty() ? "" : ", ", sign, short_time(time), name);
  }
  return text;
}

std::string bounds_text(Bounds ns) {
  const std::string least = short_time(ns.least), most = short_time(ns.most);
  return least == most ? least : fmt::format("{} to {}", least, most);
}

// Beyond the usual request's, or if those are not known, its own in full.
std::string times_text(const Diagnosis &diagnosis) {
  const UsualRequest &usual = *diagnosis.usual;
  const Evidence &evidence = diagnosis.evidence;
  if (diagnosis.times && usual.exists && diagnosis.is_split == usual.is_split)
    return parts_text(diagnosis.extra, "+", diagnosis.is_split);
  if (diagnosis.times) return "in all, " + parts_text(*diagnosis.times, "", diagnosis.is_split);
  if (!evidence.usage_bounds) return "";
  const Bounds on_cpu = evidence.usage_bounds->on_cpu;
  const double latency = evidence.times.total();
  return fmt::format("in all, {} running and {} waiting", bounds_text(on_cpu),
                     bounds_text({latency - on_cpu.most, latency - on_cpu.least}));
}

void write_counts(const Profile &profile, const Diagnosis &diagnosis) {
  const Counts &own = diagnosis.evidence.counts;
  const UsualCounts &usual = diagnosis.usual->counts;
  if (own.empty()) return;
  Table table({{"count", Align::right}, {"usual", Align::right}, {"event", Align::left}});
  for (size_t event = 0; event < own.size(); event++) {
    const bool rose = own[event] && usual[event] && usual[event]->is_passed_by(*own[event]);
    table.add({own[event] ? short_count(*own[event]) : "n/a",
               usual[event] ? short_count(usual[event]->median) : "n/a",
               profile.counted_events[event] + (rose ? " (rose)" : "")});
  }
  write_out(table.render("    "));
}

std::string stall_text(const Profile &profile, const Diagnosis &diagnosis) {
  std::vector<std::string> names;
  for (const size_t event : risen_events(diagnosis.evidence.counts, diagnosis.usual->counts)) {
    if (event != counted_instructions(profile)) names.push_back(profile.counted_events[event]);
  }
  return "about the usual work, " + (names.empty() ? "in more time; no other counted event rose"
                                                   : "with more " + join(names, ", "));
}

void write_slow_request(const Profile &profile, const Request &request, const Diagnosis &diagnosis,
                        bool names_kind, Mentions &mentions) {
  const Evidence &evidence = diagnosis.evidence;
  print_out(
      "\nrequest {}  {}  {}{}\n", request.id,
      request.segments.empty() ? weight_text(profile, request.tagged_weight()) + " in samples"
                               : short_time(request.length()),
      cause_name(diagnosis.cause),
      diagnosis.function == none ? "" : " in " + terminal_safe(mentions.name(diagnosis.function)));
  const auto detail = [](const std::string &text) {
    if (!text.empty()) write_out(paragraph(text, "    "));
  };
  const UsualRequest &usual = *diagnosis.usual;
  if (names_kind) {
    detail(fmt::format("kind {}{}", in_quotes(kind_name(profile, request.kind)),
                       usual.exists ? ", usually " + short_time(usual.times.total()) : ""));
  }
  if (!usual.exists) detail("its kind is too rare to have a usual request, so all its time counts");
  detail(diagnosis.doubt);
  if (diagnosis.cause == Cause::stalled) detail(stall_text(profile, diagnosis));
  detail(times_text(diagnosis));
  if (evidence.usage_bounds && (!evidence.switches_are_known || evidence.records_lost))
    detail("by its thread's own readings");
  if (diagnosis.times && diagnosis.wait_for_work > diagnosis.extra.total() / 10) {
    detail(fmt::format("the CPU was crowded: any work that long was preempted for {}",
                       short_time(diagnosis.wait_for_work)));
  }
  write_out(waits_text(profile, request, mentions));
  if (evidence.faults_are_known && usual.exists && evidence.faults >= usual.faults + 1) {
    detail(fmt::format("about {} page faults, where {:.2g} is usual", grouped(evidence.faults),
                       usual.faults));
  } else if (!evidence.faults_are_known || !usual.exists) {
    const double seen =
        std::max(evidence.faults, evidence.usage_bounds ? evidence.usage_bounds->faults.least : 0);
    if (seen >= usual.faults + 1)
      detail(fmt::format("about {} page faults or more", grouped(seen)));
  }
  for (size_t i = 0; i < std::min(shown_excess, diagnosis.functions.size()); i++) {
    const Excess &excess = diagnosis.functions[i];
    detail(fmt::format("+{} in {} ({})", weight_text(profile, excess.weight),
                       mentions.name(excess.function), quantity(excess.samples, "sample")));
  }
  if (request.segments.size() > 1) {
    std::string threads;
    for (const int tid : threads_of(profile, request))
      threads += fmt::format("{}{}", threads.empty() ? "" : ", ", tid);
    detail(fmt::format("paused {}; threads {}", quantity(request.segments.size() - 1, "time"),
                       threads));
  }
  write_counts(profile, diagnosis);
}

}  // namespace

void write_requests_text(const Profile &profile, const Requests &requests,
                         const KindOfRequests *only, bool distribution, size_t slowest) {
  Table heading = heading_of(profile);
  if (profile.has_probes()) {
    heading.add({"requests",
                 fmt::format("by probes, which were on for {} of the time",
                             coverage_text(profile.coverage.share_of_elapsed(TARE_ROLE_BEGINS)))});
  }
  if (only) heading.add({"kind", fitted(kind_name(profile, only->kind), 70)});
  write_out(heading.render());
  const Ranking &chosen = only ? *only : requests.all;
  const std::vector<const Request *> &all = chosen.slowest_first;
  if (distribution && requests.by_tag) {
    print_out("\nSamples fell in {}: see --slowest N.\n", quantity(all.size(), "tagged request"));
  } else if (distribution && !all.empty()) {
    write_distribution(chosen);
    if (!only && !requests.kinds.empty()) write_kinds(profile, requests);
  }
  Mentions mentions(profile);
  if (slowest && !all.empty()) {
    const RequestDiagnoser diagnostician(profile, requests);
    const size_t count = std::min(slowest, all.size());
    const bool mixes_kinds = !only && !requests.kinds.empty();
    write_out('\n' +
              paragraph(fmt::format(
                  "The slowest {} of {}, and what each did beyond the usual one{}.", grouped(count),
                  quantity(all.size(), "request"), mixes_kinds ? " of its kind" : "")));
    if (!mixes_kinds) {
      const UsualRequest &usual = diagnostician.usuals().of_kind(all[0]->kind);
      const std::string parts = parts_text(usual.times, "", usual.is_split || requests.by_tag);
      if (!parts.empty()) write_out(paragraph("The usual one spends " + parts + "."));
    }
    for (size_t i = 0; i < count; i++)
      write_slow_request(profile, *all[i], diagnostician.diagnose(*all[i]), mixes_kinds, mentions);
  }
  write_caveats(caveats_on(profile, requests, mentions));
}

}  // namespace tare::cli::profile
