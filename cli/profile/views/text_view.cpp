#include <algorithm>
#include <cmath>

#include "profile/requests/diagnosis.h"
#include "profile/views/caveats.h"
#include "profile/views/hot_spots.h"
#include "profile/views/views.h"
#include "support/output.h"
#include "support/table.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::profile {
namespace {

std::string percent(double part, double whole) {
  return fmt::format("{:.2f}%", whole > 0 ? 100 * part / whole : 0);
}

std::string grouped(uint64_t count) {
  return with_commas(static_cast<double>(count), 0);
}

std::string weight_text(const Profile &profile, double weight) {
  return profile.recording.periods_are_ns() ? short_time(weight) : short_count(weight);
}

Table heading_of(const Profile &profile) {
  const Recording &recording = profile.recording;
  const tare_sample_totals &totals = recording.totals();
  const std::string total =
      totals.events == TARE_MISSING
          ? "not counted"
          : weight_text(profile, totals.events) + (totals.coverage < 1 ? ", estimated" : "");
  const size_t gaps = profile.coverage.gap_count();
  const bool is_by_clocks = recording.sampling().mechanism == TARE_BY_TIMER &&
                            profile.coverage.share(TARE_ROLE_TOTAL) < 1;
  Table table({{"", Align::left}, {"", Align::left}});
  table.add({"command", fitted(recording.origin().command, 70)});
  table.add({"event", fmt::format("{} by {}, {}", recording.sampling().event,
                                  tare_mechanism_name(recording.sampling().mechanism),
                                  recording.has(TARE_SAMPLE_KERNEL) ? "user and kernel mode"
                                                                    : "user mode only")});
  table.add({"total", fmt::format("{} by the {}, {} in samples{}", total,
                                  is_by_clocks ? "processes' clocks" : "counter",
                                  weight_text(profile, profile.weight), gaps ? ", scaled" : "")});
  if (gaps) {
    table.add({"coverage", fmt::format("{} of CPU time, with {} between bursts",
                                       coverage_text(profile.coverage.share(TARE_ROLE_SAMPLES)),
                                       quantity(gaps, "gap"))});
  }
  table.add({"samples",
             fmt::format("{}; {} lost, throttled {}", grouped(profile.samples),
                         quantity(profile.lost, "record"), quantity(profile.throttles, "time"))});
  if (std::isfinite(totals.spent)) {
    table.add({"overhead", percent(totals.spent, 1) + " of CPU time, by the calibration"});
  }
  return table;
}

void write_caveats(const std::vector<std::string> &notes) {
  if (!notes.empty()) write_out("\n");
  for (const std::string &note : notes) write_out(paragraph(note, "note: "));
}

std::string title_of(const std::string &table, const Profile &profile) {
  return profile.coverage.gap_count() ? table + ", estimated from bursts" : table;
}

// Names go last, where a long one spoils no alignment and need not be cut.
template <typename Row, typename Cells>
void write_table(const std::string &title, const std::vector<Column> &columns,
                 const std::vector<Row> &rows, size_t limit, Cells cells) {
  if (rows.empty()) return;
  Table table(columns);
  for (size_t i = 0; i < std::min(limit, rows.size()); i++) table.add(cells(rows[i]));
  print_out("\n{}{}\n{}", title, rows.size() > limit ? " (--limit 0 shows all)" : "",
            table.render("  "));
}

void write_code_tables(const Profile &profile, const Whole &whole, size_t limit) {
  const Column share{"share", Align::right}, samples{"samples", Align::right};
  const Column binary{"binary", Align::left}, function{"function", Align::left};
  const bool has_chains = profile.recording.has(TARE_SAMPLE_CALL_CHAIN);
  const std::vector<HotFunction> functions = hot_functions(profile);
  std::vector<Column> columns = {share, samples, binary, function};
  if (has_chains) columns.insert(columns.begin() + 1, {"with callees", Align::right});
  // The unsampled row has its place by weight, and the limit does not cut it.
  std::vector<HotFunction> rows = functions;
  if (whole.unsampled) {
    const auto shown = rows.begin() + std::min(limit, rows.size());
    const auto lighter = [&](const HotFunction &row) { return row.weight < whole.unsampled; };
    rows.insert(std::find_if(rows.begin(), shown, lighter), {{0, whole.unsampled}, none, 0});
  }
  write_table(title_of("Functions", profile), columns, rows,
              std::max(limit, limit + (whole.unsampled > 0)), [&](const HotFunction &row) {
                const bool is_code = row.function != none;
                std::vector<std::string> cells = {
                    percent(row.weight, whole.weight), grouped(row.samples),
                    is_code ? fitted(profile.binary_name(row.function), 24) : "",
                    is_code ? profile.function(row.function).name : unsampled_name};
                if (has_chains)
                  cells.insert(cells.begin() + 1,
                               is_code ? percent(row.with_callees, whole.weight) : "");
                return cells;
              });

  write_table(title_of("Source lines", profile), {share, samples, {"line", Align::left}, function},
              hot_lines(profile, functions, limit), limit,
              [&](const HotLine &row) -> std::vector<std::string> {
                const std::string file = row.line.file.substr(row.line.file.rfind('/') + 1);
                return {percent(row.weight, whole.weight), grouped(row.samples),
                        fmt::format("{}:{}", fitted(file, 32), row.line.number),
                        profile.function(row.function).name};
              });

  write_table(profile.has_partial_faults() ? "Page faults, estimated for only a part of the run"
                                           : "Page faults, estimated from their samples",
              {{"faults", Align::right}, samples, binary, function}, faulting_functions(profile),
              limit, [&](const HotFunction &row) -> std::vector<std::string> {
                return {grouped(row.weight), grouped(row.samples),
                        fitted(profile.binary_name(row.function), 24),
                        profile.function(row.function).name};
              });
}

void write_data_tables(const Profile &profile, const Whole &whole, size_t limit) {
  std::vector<Column> columns = {{"share", Align::right},
                                 {"samples", Align::right},
                                 {"mean cycles", Align::right},
                                 {"source", Align::left}};
  const auto cells = [&](const HotData &row) {
    std::vector<std::string> made = {percent(row.weight, whole.weight), grouped(row.samples),
                                     row.mean_latency ? with_commas(*row.mean_latency, 1) : "n/a",
                                     row.source};
    if (row.function != none) {
      made.back() = fmt::format("{:#x}", row.address);
      made.push_back(profile.function(row.function).name);
    }
    return made;
  };
  write_table(title_of("Data sources", profile), columns, hot_sources(profile), limit, cells);
  columns.back().title = "address";
  columns.push_back({"function", Align::left});
  write_table(title_of("Data by 64-byte line", profile), columns, hot_cache_lines(profile), limit,
              cells);
}

void write_distribution(const Requests &requests) {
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
std::string times_text(const Diagnosis &diagnosis, const Usual &usual) {
  const Evidence &evidence = diagnosis.evidence;
  if (diagnosis.times && diagnosis.is_split == usual.is_split)
    return parts_text(diagnosis.extra, "+", diagnosis.is_split);
  if (diagnosis.times) return "in all, " + parts_text(*diagnosis.times, "", diagnosis.is_split);
  if (!evidence.metered) return "";
  const Bounds on_cpu = evidence.metered->on_cpu;
  const double latency = evidence.times.total();
  return fmt::format("in all, {} running and {} waiting", bounds_text(on_cpu),
                     bounds_text({latency - on_cpu.most, latency - on_cpu.least}));
}

void write_slow_request(const Profile &profile, const Diagnostician &diagnostician,
                        const Request &request) {
  const Diagnosis diagnosis = diagnostician.diagnose(request);
  const Evidence &evidence = diagnosis.evidence;
  print_out("\nrequest {}  {}  {}{}\n", request.id,
            request.segments.empty() ? weight_text(profile, request.tagged_weight()) + " in samples"
                                     : short_time(request.length()),
            cause_name(diagnosis.cause),
            diagnosis.function == none
                ? ""
                : " in " + terminal_safe(profile.function(diagnosis.function).name));
  const auto detail = [](const std::string &text) {
    if (!text.empty()) write_out(paragraph(text, "    "));
  };
  detail(diagnosis.doubt);
  const Usual &usual = diagnostician.usual();
  detail(times_text(diagnosis, usual));
  if (evidence.metered && (!evidence.switches_are_known || evidence.records_lost))
    detail("by its thread's own readings");
  if (diagnosis.times && diagnosis.wait_for_work > diagnosis.extra.total() / 10) {
    detail(fmt::format("the CPU was crowded: any work that long was preempted for {}",
                       short_time(diagnosis.wait_for_work)));
  }
  if (evidence.faults_are_known && evidence.faults >= usual.faults + 1) {
    detail(fmt::format("about {} page faults, where {:.2g} is usual", grouped(evidence.faults),
                       usual.faults));
  } else if (!evidence.faults_are_known) {
    const double seen =
        std::max(evidence.faults, evidence.metered ? evidence.metered->faults.least : 0);
    if (seen >= usual.faults + 1)
      detail(fmt::format("about {} page faults or more", grouped(seen)));
  }
  for (size_t i = 0; i < std::min(shown_excess, diagnosis.functions.size()); i++) {
    const Excess &excess = diagnosis.functions[i];
    detail(fmt::format("+{} in {} ({})", weight_text(profile, excess.weight),
                       profile.function(excess.function).name, quantity(excess.samples, "sample")));
  }
  if (request.segments.size() > 1) {
    std::string threads;
    for (const int tid : threads_of(profile, request))
      threads += fmt::format("{}{}", threads.empty() ? "" : ", ", tid);
    detail(fmt::format("paused {}; threads {}", quantity(request.segments.size() - 1, "time"),
                       threads));
  }
}

}  // namespace

void write_functions_text(const Profile &profile, size_t limit) {
  const Whole whole = whole_of(profile);
  Table heading = heading_of(profile);
  heading.add(
      {"shares", fmt::format("of {} {}", weight_text(profile, whole.weight), whole.meaning)});
  write_out(heading.render());
  if (profile.samples == 0) write_out("\nThe recording has no samples.\n");
  write_code_tables(profile, whole, limit);
  write_data_tables(profile, whole, limit);
  if (profile.recording.totals().marks)
    write_out("\nThe program marked requests: see --requests and --slowest N.\n");
  write_caveats(caveats_on(profile, whole));
}

void write_requests_text(const Profile &profile, const Requests &requests, bool distribution,
                         size_t slowest) {
  write_out(heading_of(profile).render());
  const std::vector<Request> &all = requests.slowest_first;
  if (distribution && requests.by_tag) {
    print_out("\nSamples fell in {}: see --slowest N.\n", quantity(all.size(), "tagged request"));
  } else if (distribution && !all.empty()) {
    write_distribution(requests);
  }
  if (slowest && !all.empty()) {
    const Diagnostician diagnostician(profile, requests);
    const size_t count = std::min(slowest, all.size());
    print_out("\nThe slowest {} of {}, and what each did beyond the usual one.\n", grouped(count),
              quantity(all.size(), "request"));
    const std::string usual = parts_text(diagnostician.usual().times, "",
                                         diagnostician.usual().is_split || requests.by_tag);
    if (!usual.empty()) write_out(paragraph("The usual one spends " + usual + "."));
    for (size_t i = 0; i < count; i++) write_slow_request(profile, diagnostician, all[i]);
  }
  write_caveats(caveats_on(profile, requests));
}

}  // namespace tare::cli::profile
