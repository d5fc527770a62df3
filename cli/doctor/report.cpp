#include <fmt/format.h>

#include <algorithm>

#include "doctor/finding.h"
#include "support/json.h"
#include "support/text.h"

namespace tare::cli::doctor {
namespace {

const char *verdict_name(Verdict verdict) {
  if (verdict == Verdict::ok) return "ok";
  return verdict == Verdict::limited ? "limited" : "failed";
}

Json finding_json(const Finding &finding) {
  Json remedies = Json::array();
  for (const Remedy &remedy : finding.remedies) {
    remedies.push(Json::object({{"purpose", remedy.purpose}, {"command", remedy.command}}));
  }
  return Json::object({{"topic", finding.topic},
                       {"verdict", verdict_name(finding.verdict)},
                       {"text", finding.text},
                       {"remedies", remedies}});
}

Json pmus_json(const tare_machine &machine) {
  constexpr const char *kinds[] = {"core", "software", "system-wide", "other"};
  Json pmus = Json::array();
  for (int i = 0; const tare_pmu *pmu = tare_machine_pmu(&machine, i); i++) {
    pmus.push(Json::object({{"name", pmu->name},
                            {"kind", kinds[std::min<int>(pmu->kind, TARE_PMU_OTHER)]},
                            {"type", pmu->type},
                            {"cpus", pmu->cpus},
                            {"availability", tare_availability_name(pmu->availability)},
                            {"cause", pmu->cause},
                            {"counters", pmu->counters},
                            {"max_precise", pmu->max_precise}}));
  }
  return pmus;
}

Json machine_json(const tare_machine &machine) {
  const auto setting = [](int32_t value) {
    return value == TARE_UNREADABLE ? Json() : Json(value);
  };
  return Json::object(
      {{"architecture", machine.architecture},
       {"kernel", machine.kernel},
       {"cpu_name", machine.cpu_name},
       {"cpu_id", machine.cpu_id},
       {"cpu_model", machine.cpu_model},
       {"online_cpus", machine.online_cpus},
       {"hypervisor", machine.hypervisor},
       {"clock_source", machine.clock_source},
       {"clock_cause", machine.clock_cause},
       {"libpfm4", machine.libpfm},
       {"seccomp_filter", machine.has_seccomp_filter != 0},
       {"perf_capability", machine.has_perf_capability != 0},
       {"paranoid", setting(machine.paranoid)},
       {"user_access", setting(machine.user_access)},
       {"nmi_watchdog", setting(machine.nmi_watchdog)},
       {"mlock_kb", setting(machine.mlock_kb)},
       {"memlock_bytes", machine.memlock_bytes < 0 ? Json() : Json(machine.memlock_bytes)},
       {"max_sample_rate", setting(machine.max_sample_rate)},
       {"max_precise", machine.max_precise},
       {"pmus", pmus_json(machine)}});
}

}  // namespace

bool is_healthy(const std::vector<Finding> &findings) {
  return std::none_of(findings.begin(), findings.end(),
                      [](const Finding &finding) { return finding.verdict == Verdict::failed; });
}

std::string as_text(const std::vector<Finding> &findings) {
  constexpr size_t indent = 27;
  std::string text;
  for (const Finding &finding : findings) {
    const bool failed = finding.verdict == Verdict::failed;
    text += fmt::format("{:9}{:18}{}", failed ? "FAILED" : verdict_name(finding.verdict),
                        finding.topic, wrap(terminal_safe(finding.text), indent));
    // A command is never wrapped, so that it can be copied.
    for (const Remedy &remedy : finding.remedies) {
      text += fmt::format("{:{}}{}{:{}}{}\n", "", indent, wrap(remedy.purpose + ':', indent), "",
                          indent + 2, terminal_safe(remedy.command));
    }
  }
  return text +
         (is_healthy(findings) ? "\nNothing is wrong.\n" : "\nSomething is wrong: see FAILED.\n");
}

std::string as_json(const std::vector<Finding> &findings, const tare_machine &machine) {
  Json all = Json::array();
  for (const Finding &finding : findings) all.push(finding_json(finding));
  return Json::object({{"format", "tare-doctor"},
                       {"version", 1},
                       {"healthy", is_healthy(findings)},
                       {"findings", all},
                       {"machine", machine_json(machine)}})
      .indented();
}

}  // namespace tare::cli::doctor
