#include <algorithm>

#include "profile/views/caveats.h"
#include "profile/views/hot_spots.h"
#include "profile/views/text_parts.h"
#include "profile/views/views.h"
#include "support/output.h"
#include "support/table.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::profile {
namespace {

std::string title_of(const std::string &table, const Profile &profile) {
  return profile.coverage.gap_count() ? table + ", estimated from bursts" : table;
}

void write_code_tables(const Profile &profile, const SampleTotal &whole, size_t limit,
                       Mentions &mentions) {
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
                    is_code ? mentions.name(row.function) : unsampled_name};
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
                        mentions.name(row.function)};
              });

  write_table(profile.has_partial_faults() ? "Page faults, estimated for only a part of the run"
                                           : "Page faults, estimated from their samples",
              {{"faults", Align::right}, samples, binary, function}, faulting_functions(profile),
              limit, [&](const HotFunction &row) -> std::vector<std::string> {
                return {grouped(row.weight), grouped(row.samples),
                        fitted(profile.binary_name(row.function), 24), mentions.name(row.function)};
              });
}

void write_data_tables(const Profile &profile, const SampleTotal &whole, size_t limit,
                       Mentions &mentions) {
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
      made.push_back(mentions.name(row.function));
    }
    return made;
  };
  write_table(title_of("Data sources", profile), columns, hot_sources(profile), limit, cells);
  columns.back().title = "address";
  columns.push_back({"function", Align::left});
  write_table(title_of("Data by 64-byte line", profile), columns, hot_cache_lines(profile), limit,
              cells);
}

}  // namespace

void write_functions_text(const Profile &profile, size_t limit) {
  const SampleTotal whole = sample_total_of(profile);
  Table heading = heading_of(profile);
  heading.add(
      {"shares", fmt::format("of {} {}", weight_text(profile, whole.weight), whole.meaning)});
  write_out(heading.render());
  if (profile.samples == 0) write_out("\nThe recording has no samples.\n");
  Mentions mentions(profile);
  write_code_tables(profile, whole, limit, mentions);
  write_data_tables(profile, whole, limit, mentions);
  if (profile.recording.totals().marks)
    print_out("\n{} marked requests: see --requests and --slowest N.\n",
              profile.has_probes() ? "Probes" : "The program");
  write_caveats(caveats_on(profile, whole, mentions));
}

}  // namespace tare::cli::profile
