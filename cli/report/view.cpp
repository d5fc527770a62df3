#include "report/view.h"

#include <strings.h>

#include "report/notes.h"
#include "support/errors.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli::report {
namespace {

std::string parse_by(const std::string &typed) {
  const std::string word(trim(typed));
  for (const auto &[name, plural] :
       {std::pair{"thread", "threads"}, std::pair{"process", "processes"},
        std::pair{"rank", "ranks"}}) {
    if (!strcasecmp(word.c_str(), name) || !strcasecmp(word.c_str(), plural)) return name;
  }
  throw UsageError(fmt::format("--by takes thread, process or rank, not \"{}\".", typed));
}

}  // namespace

void declare_format(CommandLine &line, Format &format) {
  const auto choose = [&format](Format chosen) {
    return [&format, chosen](const std::string &) {
      if (format != Format::text && format != chosen) {
        throw UsageError("--json and --csv cannot be used together.");
      }
      format = chosen;
    };
  };
  line.option("--json", "", choose(Format::json), "Write everything as JSON.");
  line.option("--csv", "", choose(Format::csv), "Write everything as CSV.");
}

void declare_limit(CommandLine &line, int64_t &limit) {
  line.option("--limit", "N", limit, {0, 1'000'000'000},
              "Call paths to show in a table: 100 unless given, or 0 for all.");
}

void declare_view(CommandLine &line, View &view) {
  line.option(
      "--by", "thread|process|rank",
      [&view](const std::string &word) {
        view.by = parse_by(word);
        view.split = view.by == "thread" ? Split::thread : Split::rank;
      },
      "Show the spread and the imbalance between threads, processes or ranks.");
  line.flag("--flat", view.flat, "Merge regions by name, whatever the regions around them.");
  line.flag("--brief", view.brief, "Show only net inclusive values, with the events side by side.");
  declare_limit(line, view.limit);
  declare_format(line, view.format);
}

void show(const Report &report, const View &view) {
  const Contents contents(report, view.selection);
  if (view.format == Format::text) return write_text(report, view, contents);

  if (!report.other_runs.empty()) warn(note_on_other_runs(report));
  const bool json = view.format == Format::json;
  for (const std::string &note : json ? notes_on_files(report.skipped) : contents.notes) {
    warn(note);
  }
  (json ? write_json : write_csv)(report, contents);
}

}  // namespace tare::cli::report
