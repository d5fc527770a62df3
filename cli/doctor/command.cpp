#include <memory>

#include "doctor/finding.h"
#include "support/command_line.h"
#include "support/counter_set.h"
#include "support/output.h"

namespace tare::cli {

int doctor_command(CommandLine &line) {
  bool json = false;
  line.flag("--json", json, "Write JSON.");
  line.footer(
      "It changes nothing. The exit status is 1 if nothing can be counted or a count is\n"
      "wrong, and 0 if things are merely absent or restricted.\n");
  line.parse();

  const tare_machine *opened = nullptr;
  check(tare_machine_open(&opened));
  const std::unique_ptr<const tare_machine, decltype(&tare_machine_close)> machine(
      opened, tare_machine_close);
  std::vector<doctor::Finding> findings = doctor::examine_hardware(*machine);
  for (const auto &more : {doctor::examine_permissions(*machine), doctor::examine_tracing(*machine),
                           doctor::check_counts()}) {
    findings.insert(findings.end(), more.begin(), more.end());
  }
  write_out(json ? doctor::as_json(findings, *machine) : doctor::as_text(findings));
  return doctor::is_healthy(findings) ? 0 : exit_failure;
}

}  // namespace tare::cli
