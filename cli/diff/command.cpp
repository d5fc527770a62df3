#include <sys/stat.h>

#include "diff/output.h"
#include "diff/recording_pair.h"
#include "profile/show.h"
#include "report/notes.h"
#include "report/region_files.h"
#include "report/view.h"
#include "support/command_line.h"
#include "support/errors.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli {
namespace diff {
namespace {

constexpr int exit_past_threshold = 3;

struct Source {
  std::string location;
  std::string run;
};

bool is_same_place(const std::string &one, const std::string &other) {
  struct stat a {};
  struct stat b {};
  return stat(one.c_str(), &a) == 0 && stat(other.c_str(), &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

std::string run_before(const report::Folder &folder, const std::string &choice) {
  report::require_runs(folder);
  const size_t later = report::choose_runs(folder.runs, choice, folder.location).front();
  if (later > 0) return folder.runs[later - 1].id;
  throw Error(fmt::format("\"{}\" holds no earlier run to compare with. Name a second folder.",
                          folder.location));
}

Comparison compare(const Source &a, const Source &b, Basis basis) {
  const report::Folder folder = report::survey(a.location);
  // A folder that is named twice is compared with itself if it has only one run.
  const bool shared =
      b.location.empty() || (is_same_place(a.location, b.location) && folder.runs.size() > 1);
  std::string run_a(trim(a.run));
  const std::string run_b(trim(b.run));
  if (run_a.empty()) run_a = shared ? run_before(folder, run_b) : "latest";
  report::Report first = report::load(folder, run_a);
  return {std::move(first), report::load(shared ? folder : report::survey(b.location), run_b),
          basis};
}

void write_data(const Outcome &outcome, report::Format format) {
  const report::Report &a = outcome.comparison.report(Comparison::before);
  const report::Report &b = outcome.comparison.report(Comparison::after);
  if (a.location != b.location) {
    if (!a.other_runs.empty()) warn(report::note_on_other_runs(a, "--run-a"));
    if (!b.other_runs.empty()) warn(report::note_on_other_runs(b, "--run-b"));
  }
  for (const std::string &note : notes_on(outcome.comparison)) warn(note);
  (format == report::Format::json ? write_json : write_csv)(outcome);
  if (outcome.gate.passed()) return;
  for (const std::string &line : conclusion(outcome)) warn(line);
}

void compare_recordings(const CommandLine &line, const std::string &a, const std::string &b,
                        const report::View &view) {
  if (b.empty()) throw UsageError(fmt::format("\"{}\" is a recording. Name a second one.", a));
  for (const std::string &path : {a, b}) {
    if (profile::is_meant_as_recording(path)) continue;
    throw UsageError(fmt::format(
        "\"{}\" is not a recording, and a recording can be compared only with another.", path));
  }
  for (const char *option :
       {"--threshold", "--event", "--per-call", "--exclusive", "--run-a", "--run-b", "--csv"}) {
    if (!line.was_given(option)) continue;
    throw UsageError(fmt::format("{} is for region files, and \"{}\" is a recording.", option, a));
  }
  profile::SampledEvent(a, profile::Recording(a)).require_same({b, profile::Recording(b)});
  const bool json = view.format == report::Format::json;
  const size_t limit = profile::row_limit(
      line.was_given("--limit") ? std::optional(view.limit) : std::nullopt, json);
  std::optional<RecordingPair::Side> first;
  profile::within_memory(a, [&] { first.emplace(a); });
  profile::within_memory(b, [&] {
    const RecordingPair::Side second(b);
    const RecordingPair pair(*first, second);
    json ? write_pair_json(pair, limit) : write_pair_text(pair, limit);
  });
}

}  // namespace
}  // namespace diff

int diff_command(CommandLine &line) {
  diff::Source a{report::default_folder(), ""}, b{"", "latest"};
  diff::Basis basis;
  std::vector<diff::Threshold> thresholds;
  std::vector<std::string> event_lists;
  report::View view;
  line.positional(
      "A", a.location, Need::optional,
      "The folder, file or recording to compare with: TARE_OUTPUT or tare-output unless given.");
  line.positional(
      "B", b.location, Need::optional,
      "The folder, file or recording to judge. Without it, A's last two runs are compared.");
  line.option(
      "--threshold", "[EVENT=]PERCENT",
      [&](const std::string &text) { thresholds.push_back(diff::parse_threshold(text)); },
      "Exit with 3 if a count rose by more than this, or cannot be checked. Repeat it to give "
      "events their own.");
  line.option("-e,--event", "EVENTS", event_lists, "Compare only these events.");
  line.flag("--per-call", basis.per_call, "Compare the mean of a call, and not the total.");
  line.flag("--exclusive", basis.exclusive, "Leave out the regions inside each region.");
  line.option("--run-a", "RUN", a.run, "Which of A's runs, as for `tare report --run`.");
  line.option("--run-b", "RUN", b.run, "Which of B's runs.");
  report::declare_limit(line, view.limit);
  report::declare_format(line, view.format);
  line.footer(
      "  tare diff                                    the last two runs in tare-output\n"
      "  tare diff old new --threshold instructions=1%\n"
      "  tare diff old.rec new.rec                    two recordings; --json, --limit\n");
  line.parse();

  if (profile::is_meant_as_recording(a.location) || profile::is_meant_as_recording(b.location)) {
    diff::compare_recordings(line, a.location, b.location, view);
    return 0;
  }
  const diff::Comparison comparison = diff::compare(a, b, basis);
  std::vector<size_t> events = report::find_events(comparison.event_names(), event_lists);
  const diff::Gate gate(comparison, thresholds, events);
  if (view.format == report::Format::text) {
    diff::write_text({comparison, gate, events}, static_cast<size_t>(view.limit));
  } else {
    diff::write_data({comparison, gate, events}, view.format);
  }
  return gate.passed() ? 0 : diff::exit_past_threshold;
}

}  // namespace tare::cli
