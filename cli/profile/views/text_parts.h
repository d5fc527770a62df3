// What the reports in text share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "profile/names/profile.h"
#include "support/output.h"
#include "support/table.h"
#include "support/wording.h"

namespace tare::cli::profile {

std::string percent(double part, double whole);
std::string grouped(uint64_t count);
std::string weight_text(bool is_in_ns, double weight);
std::string weight_text(const Profile &profile, double weight);

// For a table with a row for each group of requests, whose name goes last.
std::vector<Column> latency_columns(const std::string &name);
template <typename Distribution>
std::vector<std::string> latency_cells(size_t count, const Distribution &requests,
                                       std::string name) {
  std::vector<std::string> cells = {grouped(count)};
  for (const double percentile : {50.0, 99.0, 99.9, 100.0})
    cells.push_back(short_time(requests.latency_at(percentile)));
  cells.push_back(std::move(name));
  return cells;
}

// Names go in the last column, where a long one needs no cutting to keep the others aligned.
template <typename Row, typename Cells>
void write_table(const std::string &title, const std::vector<Column> &columns,
                 const std::vector<Row> &rows, size_t limit, Cells cells) {
  if (rows.empty()) return;
  Table table(columns);
  for (size_t i = 0; i < std::min(limit, rows.size()); i++) table.add(cells(rows[i]));
  print_out("\n{}{}\n{}", title, rows.size() > limit ? " (--limit 0 shows all)" : "",
            table.render("  "));
}

Table heading_of(const Profile &profile);
void write_caveats(const std::vector<std::string> &notes);

}  // namespace tare::cli::profile
