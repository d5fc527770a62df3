#include "cost/report.h"
#include "cost/study.h"
#include "support/command_line.h"
#include "support/output.h"

namespace tare::cli {

int cost_command(CommandLine &line) {
  int64_t iterations = 100'000;
  bool json = false;
  line.option("--iterations", "N", iterations, {1, 10'000'000},
              "Calls to time for each operation on each path: 100,000 unless given, and "
              "10,000,000 at most.");
  line.flag("--json", json, "Write JSON instead of a table.");
  line.footer(
      "Times read, reset, accumulate and start+stop, in user mode and by system calls.\n"
      "It uses hardware events where there are any, and software events elsewhere.\n");
  line.parse();

  const cost::Study study = cost::run_study(static_cast<size_t>(iterations));
  write_out(json ? cost::as_json(study) : cost::as_text(study));
  return 0;
}

}  // namespace tare::cli
