#include <cstdlib>
#include <memory>

#include "doctor/finding.h"
#include "doctor/validation/reports.h"
#include "doctor/validation/validate.h"
#include "support/command_line.h"
#include "support/counter_set.h"
#include "support/output.h"

namespace tare::cli {
namespace {

constexpr int exit_nothing_checked = 3;

int examine(const tare_machine &machine, bool json) {
  std::vector<doctor::Finding> findings = doctor::examine_hardware(machine);
  for (const auto &more : {doctor::examine_permissions(machine), doctor::examine_tracing(machine),
                           doctor::check_counts()}) {
    findings.insert(findings.end(), more.begin(), more.end());
  }
  write_out(json ? doctor::as_json(findings, machine) : doctor::as_text(findings));
  return doctor::is_healthy(findings) ? 0 : exit_failure;
}

int validate_presets(const tare_machine &machine, bool json, bool verbose) {
  const validation::Validation found = validation::validate(machine, json);
  write_out(json ? validation::as_json(found, machine)
                 : validation::as_text(found, machine, verbose));
  if (found.verdict() != validation::Verdict::not_checked) {
    return found.verdict() == validation::Verdict::passed ? 0 : exit_failure;
  }
  if (json) warn("nothing could be checked on this machine. `tare doctor` says why.");
  return exit_nothing_checked;
}

// A report for others is about tare's own definitions, and must hold none of the user's text.
void forget_users_presets() {
  for (const char *name : {"TARE_PRESETS", "TARE_CPU", "LIBPFM_FORCE_PMU"}) {
    const char *value = std::getenv(name);
    if (value && *value) {
      warn(fmt::format("{} is ignored, as --json reports on tare's own presets for this CPU.",
                       name));
    }
    unsetenv(name);
  }
}

}  // namespace

int doctor_command(CommandLine &line) {
  bool json = false, validate = false, verbose = false;
  line.flag("--validate", validate,
            "Run small kernels with known answers, and compare what each preset counts.");
  line.flag("-v,--verbose", verbose, "With --validate, show every kernel of each preset.");
  line.flag("--json", json,
            "Write JSON. With --validate it adds the cost of a read, and holds nothing personal.");
  line.footer(
      "It changes nothing. The exit status is 1 if nothing can be counted or a count is\n"
      "wrong, and 0 if things are merely absent or restricted. With --validate it is 1\n"
      "if a preset failed, and 3 if none could be checked.\n");
  line.parse();
  if (verbose && !validate) throw UsageError("--verbose is only for --validate.");
  if (validate && json) forget_users_presets();

  const tare_machine *opened = nullptr;
  check(tare_machine_open(&opened));
  const std::unique_ptr<const tare_machine, decltype(&tare_machine_close)> machine(
      opened, tare_machine_close);
  return validate ? validate_presets(*machine, json, verbose) : examine(*machine, json);
}

}  // namespace tare::cli
