// GitHub's Markdown, in which users' text must stay text.
#include <algorithm>

#include "compare/output.h"
#include "report/notes.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli::compare {
namespace {

std::string escaped_prose(std::string_view text) {
  constexpr std::string_view special = "\\`*_[]<>&|~$#";
  // GitHub finds mentions, issues and links even behind a backslash, but not across this.
  constexpr const char *word_joiner = "&#8288;";
  const std::string safe = terminal_safe(text);
  std::string prose;
  for (size_t at = 0; at < safe.size(); at++) {
    const char c = safe[at];
    if (special.find(c) != std::string_view::npos) prose += '\\';
    prose += c;
    const bool may_link =
        c == '@' || c == '#' || safe.compare(at, 2, ":/") == 0 || safe.compare(at, 2, "w.") == 0;
    if (may_link) prose += word_joiner;
  }
  return prose;
}

// Its backticks outnumber any run of them in the text.
std::string code_span(std::string_view text) {
  const std::string safe = terminal_safe(text);
  std::string fence = "`";
  while (safe.find(fence) != std::string::npos) fence += '`';
  const char *gap = fence.size() > 1 || safe.empty() ? " " : "";
  return fence + gap + safe + gap + fence;
}

void write_markdown_table(const std::vector<Row> &rows) {
  write_out(
      "| Event | | Median | Spread | Ratio | 95% interval | |\n|---|---|--:|--:|--:|---|---|\n");
  for (const Row &row : rows) {
    print_out("| {} | {} | {} | {} | {} | {} | {} |\n", escaped_prose(row.event), row.label,
              escaped_prose(row.median), row.spread, row.ratio, row.interval,
              row.verdict.empty() ? "" : "**" + row.verdict + "**");
  }
  write_out("\n");
}

void write_list(const std::vector<std::string> &lines) {
  for (const std::string &line : lines) print_out("- {}\n", escaped_prose(line));
  if (!lines.empty()) write_out("\n");
}

}  // namespace

void write_markdown(const Outcome &outcome) {
  const judge::Measurements &measurements = outcome.judgement.measurements();
  const report::CallTree &tree = measurements.tree();
  if (const std::vector<std::string> lines = conclusion(outcome); !lines.empty()) {
    print_out("**{}**\n\n", escaped_prose(lines[0]));
    write_list({lines.begin() + 1, lines.end()});
  }
  print_out("{}\n\n", escaped_prose(join(summary(outcome), " ")));
  for (size_t side = 0; side < measurements.sides(); side++) {
    print_out("- {}: {}\n", judge::label_of(side), code_span(outcome.request.commands[side].typed));
  }
  write_out("\n");

  const auto paths = measurements.paths(static_cast<size_t>(outcome.request.limit));
  Legend legend;
  for (const judge::PathId path : paths) {
    if (path != judge::whole_command) print_out("Region {}\n\n", code_span(tree.full_name(path)));
    write_markdown_table(rows_of(outcome.judgement, path, legend));
  }
  std::vector<std::string> notes = notes_on(outcome);
  const std::string key =
      (paths.empty() ? "" : report::note_on_limit(paths.size() - 1, tree.size())) + legend.text();
  for (const std::string_view line : split(key, '\n')) {
    if (!line.empty()) notes.emplace_back(trim(line));
  }
  write_list(notes);
  print_out("{} {}\n", describe_series(outcome), key_to_tables(outcome));
}

}  // namespace tare::cli::compare
