#include <fmt/format.h>
#include <unistd.h>

#include "profile/show.h"
#include "report/region_files.h"
#include "report/view.h"
#include "support/command_line.h"
#include "support/errors.h"
#include "support/text.h"

namespace tare::cli {
namespace {

std::string first_given(const CommandLine &line, const std::vector<std::string> &options) {
  for (const std::string &option : options) {
    if (line.was_given(option)) return option;
  }
  return "";
}

// Settles `path`, and refuses the options that are for the other kind of input.
bool means_recording(const CommandLine &line, std::string &path) {
  const std::string for_regions =
      first_given(line, {"--run", "--list", "--event", "--metrics", "--flat", "--brief", "--csv"});
  const std::string for_recordings = first_given(line, profile::own_options());
  const auto exists = [](const std::string &name) { return access(name.c_str(), F_OK) == 0; };
  if (path.empty()) {
    const bool only_recording =
        exists(profile::default_recording) && !exists(report::default_folder());
    const bool wanted = !for_recordings.empty() || (for_regions.empty() && only_recording);
    path = wanted ? profile::default_recording : report::default_folder();
  }
  if (profile::is_meant_as_recording(path)) {
    if (for_regions.empty()) return true;
    throw UsageError(
        fmt::format("{} is for region files, and \"{}\" is a recording.", for_regions, path));
  }
  if (for_recordings.empty()) return false;
  const std::string failure = fmt::format("cannot read \"{}\"", path);
  if (access(path.c_str(), R_OK) != 0) throw os_error(failure);
  throw UsageError(fmt::format(
      "{} is for what `tare record` writes, and \"{}\" is not a recording.", for_recordings, path));
}

}  // namespace

int report_command(CommandLine &line) {
  std::vector<std::string> paths;
  std::string choice = "latest";
  bool list = false;
  report::View view;
  line.positionals("PATH", paths, Need::optional,
                   "A folder of region files, one such file, a papi_hl_output folder, or "
                   "one or more recordings. Unless given, it is "
                   "TARE_OUTPUT or tare-output, or failing those tare.rec.");
  line.option("--run", "RUN", choice,
              "Which of the folder's runs to show: latest unless given, previous, an id or its "
              "beginning, or all to add them up.");
  line.flag("--list", list, "List the folder's runs.");
  line.option("-e,--event", "EVENTS", view.selection.events, "Show only these events.");
  line.option("-M,--metrics", "LIST", view.selection.metrics,
              "Show only these groups of metrics, metrics or formulas, such as flops or "
              "'per_fault = instructions / faults'.");
  report::declare_view(line, view);
  profile::ShowOptions options;
  profile::declare_options(line, options);
  line.footer(
      "Threads and ranks are merged by call path. Net is raw less the cost of the\n"
      "marks; exclusive leaves out the regions inside. The program may still run.\n"
      "Recordings take --by, --json, --limit (20 unless given) and --requests to\n"
      "--force. Several are shown by rank, or else by process.\n");
  line.parse();

  if (paths.empty()) paths.emplace_back();
  for (const std::string &path : paths) {
    if (paths.size() == 1 || profile::is_meant_as_recording(path)) continue;
    throw UsageError(fmt::format(
        "\"{}\" is not a recording, and only recordings can be named together. For region files, "
        "name their folder.",
        path));
  }
  std::string &location = paths[0];
  if (means_recording(line, location)) {
    options.by = view.by;
    options.json = view.format == report::Format::json;
    if (line.was_given("--limit")) options.limit = view.limit;
    profile::show(paths, options);
    return 0;
  }
  const report::Folder folder = report::survey(location);
  if (list) {
    report::write_run_list(folder, view.format);
  } else {
    const std::string run(trim(choice));
    report::show(report::load(folder, run, view.split, view.flat, view.selection.metrics), view);
  }
  return 0;
}

}  // namespace tare::cli
