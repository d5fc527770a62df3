#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "doctor/validation/reports.h"
#include "support/files.h"
#include "support/json.h"
#include "support/text.h"

namespace tare::cli::validation {
namespace {

Json or_null(std::string_view text) {
  return text.empty() ? Json() : Json(text);
}

template <typename Item, typename Convert>
Json array_of(const std::vector<Item> &items, Convert convert) {
  Json all = Json::array();
  for (const Item &item : items) all.push(convert(item));
  return all;
}

Json check_json(const Check &one) {
  return Json::object({{"kernel", one.kernel},
                       {"verdict", verdict_name(one.verdict)},
                       {"reason", or_null(one.reason)},
                       {"expected", one.expected},
                       {"counted", one.counted},
                       {"least", one.least},
                       {"most", one.most},
                       {"tolerance", one.tolerance},
                       {"attempts", one.attempts},
                       {"repeats", array_of(one.repeats, [](int64_t count) { return count; })}});
}

Json operand_json(const Operand &operand) {
  return Json::object({{"type", operand.type},
                       {"config", fmt::format("{:#x}", operand.config)},
                       {"config1", fmt::format("{:#x}", operand.config1)}});
}

Json preset_json(const PresetResult &preset) {
  return Json::object({{"name", preset.name},
                       {"verdict", verdict_name(preset.verdict)},
                       {"reason", or_null(preset.reason)},
                       {"formula", preset.formula},
                       {"operands", array_of(preset.operands, operand_json)},
                       {"checks", array_of(preset.checks, check_json)}});
}

Json read_cost_json(const ReadCost &cost) {
  return Json::object({{"path", cost.path}, {"ns", cost.ns}});
}

Json core_json(const CoreResult &core) {
  const auto size = [](size_t bytes) { return bytes ? Json(bytes) : Json(); };
  return Json::object({{"pmu", core.pmu},
                       {"counters", core.counters},
                       {"reason", or_null(core.reason)},
                       {"cache_bytes", Json::object({{"line", core.caches.line},
                                                     {"l1_data", size(core.caches.l1_data)},
                                                     {"l1_code", size(core.caches.l1_code)},
                                                     {"l2", size(core.caches.l2)},
                                                     {"l3", size(core.caches.l3)}})},
                       {"read_cost", array_of(core.read_costs, read_cost_json)},
                       {"presets", array_of(core.presets, preset_json)}});
}

// Errata go by these. They are the first CPU's.
Json cpu_revision() {
  Json found = Json::object();
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line) && !line.empty();) {
    const std::vector<std::string_view> parts = split(line, ':');
    for (const char *key : {"stepping", "microcode", "CPU variant", "CPU revision"}) {
      if (parts.size() == 2 && trim(parts[0]) == key) found.set(key, trim(parts[1]));
    }
  }
  return found;
}

Json machine_json(const tare_machine &machine) {
  // What follows the numbers is chosen by whoever built the kernel, and may be a name.
  const std::string_view release = machine.kernel;
  const std::string smt = first_line_of("/sys/devices/system/cpu/smt/active");
  return Json::object({{"architecture", machine.architecture},
                       {"kernel", release.substr(0, release.find_first_not_of("0123456789."))},
                       {"cpu_name", machine.cpu_name},
                       {"cpu_id", machine.cpu_id},
                       {"cpu_model", machine.cpu_model},
                       {"cpu_revision", cpu_revision()},
                       {"hypervisor", machine.hypervisor},
                       {"smt", smt.empty() ? Json() : Json(smt == "1")},
                       {"nmi_watchdog", machine.nmi_watchdog > 0},
                       {"page_bytes", getpagesize()}});
}

}  // namespace

std::string as_json(const Validation &validation, const tare_machine &machine) {
  return Json::object({{"format", "tare-validation"},
                       {"version", 1},
                       {"tare", tare_version()},
                       {"verdict", verdict_name(validation.verdict())},
                       {"reason", or_null(validation.reason)},
                       {"machine", machine_json(machine)},
                       {"cores", array_of(validation.cores, core_json)}})
      .indented();
}

}  // namespace tare::cli::validation
