#include "report/region_files.h"
#include "report/view.h"
#include "support/command_line.h"
#include "support/text.h"

namespace tare::cli {

int report_command(CommandLine &line) {
  std::string location = report::default_folder(), choice = "latest";
  bool list = false;
  report::View view;
  line.positional(
      "DIR", location, Need::optional,
      "A folder of region files, or one file: TARE_OUTPUT or tare-output unless given.");
  line.option("--run", "RUN", choice,
              "Which of the folder's runs to show: latest unless given, previous, an id or its "
              "beginning, or all to add them up.");
  line.flag("--list", list, "List the folder's runs.");
  line.option("-e,--event", "EVENTS", view.events, "Show only these events.");
  report::declare_view(line, view);
  line.footer(
      "Threads and ranks are merged by call path. Net is raw less the cost of the\n"
      "marks; exclusive leaves out the regions inside. The program may still run.\n");
  line.parse();

  const report::Folder folder = report::survey(location);
  if (list) {
    report::write_run_list(folder, view.format);
  } else {
    report::show(report::load(folder, std::string(trim(choice)), view.split), view);
  }
  return 0;
}

}  // namespace tare::cli
