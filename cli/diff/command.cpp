#include "diff/output.h"
#include "diff/recording_pair.h"
#include "profile/show.h"
#include "report/notes.h"
#include "report/region_files.h"
#include "report/view.h"
#include "support/command_line.h"
#include "support/errors.h"
#include "support/output.h"

namespace tare::cli {
namespace diff {
namespace {

void write_data(const Outcome &outcome, report::Format format) {
  const report::Report &a = outcome.comparison.side(before).example;
  const report::Report &b = outcome.comparison.side(after).example;
  if (a.location != b.location) {
    if (!a.other_runs.empty()) warn(report::note_on_other_runs(a, "--run-a"));
    if (!b.other_runs.empty()) warn(report::note_on_other_runs(b, "--run-b"));
  }
  for (const std::string &note : notes_on(outcome.comparison)) warn(note);
  (format == report::Format::json ? write_json : write_csv)(outcome);
  if (outcome.judgement.exit_status() == 0) return;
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
  judge::Basis basis;
  std::vector<judge::Threshold> thresholds;
  std::vector<std::string> event_lists;
  report::View view;
  line.positional(
      "A", a.location, Need::optional,
      "The folder, file or recording to compare with: TARE_OUTPUT or tare-output unless given.");
  line.positional(
      "B", b.location, Need::optional,
      "The folder, file or recording to judge. Without it, A's last two runs are compared.");
  judge::declare_thresholds(line, thresholds, "the events of -e, or else those that were recorded");
  line.option("-e,--event", "EVENTS", event_lists, "Compare only these events.");
  judge::declare_basis(line, basis);
  line.option("--run-a", "RUN", a.run, "Which of A's runs, as for `tare report --run`.");
  line.option("--run-b", "RUN", b.run, "Which of B's runs.");
  report::declare_limit(line, view.limit);
  report::declare_format(line, view.format);
  line.footer(
      "  tare diff                                    the last two runs in tare-output\n"
      "  tare diff old new --threshold instructions=1%\n"
      "  tare diff old new --threshold task-clock=5%  after `tare run -r 20` for each\n"
      "  tare diff old.rec new.rec                    two recordings; --json, --limit\n");
  line.parse();

  if (profile::is_meant_as_recording(a.location) || profile::is_meant_as_recording(b.location)) {
    diff::compare_recordings(line, a.location, b.location, view);
    return 0;
  }
  const diff::Comparison comparison(a, b, basis);
  const std::vector<std::string> names = comparison.measurements().event_names();
  const std::vector<size_t> shown = report::find_events(names, event_lists);
  const std::vector<size_t> asked = event_lists.empty() ? comparison.events_asked_for() : shown;
  const judge::Judgement judgement(comparison.measurements(), judge::Design::batches,
                                   judge::limits_for(thresholds, names, asked), shown);
  if (view.format == report::Format::text) {
    diff::write_text({comparison, judgement}, static_cast<size_t>(view.limit));
  } else {
    diff::write_data({comparison, judgement}, view.format);
  }
  return judgement.exit_status();
}

}  // namespace tare::cli
