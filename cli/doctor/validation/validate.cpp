#include "doctor/validation/validate.h"

#include <algorithm>

#include "doctor/validation/answers.h"
#include "doctor/validation/kernel_check.h"
#include "doctor/validation/read_cost.h"
#include "support/catalog.h"
#include "support/counter_set.h"
#include "support/progress.h"

namespace tare::cli::validation {
namespace {

// A preset passes only if it has been seen to count. Staying at zero is no proof.
void conclude(PresetResult &result) {
  const std::vector<Check> &checks = result.checks;
  const auto has = [&checks](auto test) { return std::any_of(checks.begin(), checks.end(), test); };
  if (has([](const Check &one) { return one.verdict == Verdict::failed; })) {
    result.verdict = Verdict::failed;
  } else if (has([](const Check &one) {
               return one.verdict == Verdict::passed && one.least > 0;
             })) {
    result.verdict = Verdict::passed;
  } else {
    for (const Check &one : checks) {
      if (one.least > 0) result.reason = one.reason;
    }
  }
}

void run_checks(PresetResult &result, const Entry &entry, const Preset &preset,
                const std::vector<Kernel> &kernels) {
  std::vector<std::pair<const Kernel *, Answer>> tasks;
  for (const Kernel &kernel : kernels) {
    if (const auto answer = answer_for(preset, kernel)) tasks.emplace_back(&kernel, *answer);
  }
  if (std::none_of(tasks.begin(), tasks.end(),
                   [](const auto &task) { return task.second.least > 0; })) {
    result.reason = why_no_answer(preset);
    return;
  }
  tare_options options{};
  options.flags = TARE_FENCED | TARE_PINNED;
  try {
    const CounterSet set(entry.name, options);
    for (const auto &[kernel, answer] : tasks) {
      result.checks.push_back(check_kernel(set.get(), *kernel, answer));
    }
  } catch (const Error &error) {
    result.reason = "it could not be counted";
    result.cause = error.what();
  }
  conclude(result);
}

PresetResult try_preset(const std::string &name, const Entry &entry, const char *vendor,
                        const std::vector<Kernel> &kernels) {
  PresetResult result{name, entry.formula};
  for (const tare_operand &operand : entry.operands) {
    result.operands.push_back({operand.type, operand.config, operand.config1});
  }
  if (stays_at_zero(entry.cause)) {
    result.verdict = Verdict::failed;
    result.reason = "it opens, but stays at zero over work that causes it, so tare refuses it here";
  } else if (entry.availability != TARE_AVAILABLE) {
    result.reason = "it does not open on this machine. `tare list NAME` says why";
  } else {
    const std::string_view short_name = std::string_view(name).substr(name.find('_') + 1);
    run_checks(result, entry, {short_name, entry.description, vendor}, kernels);
  }
  return result;
}

std::vector<std::string> preset_names() {
  tare_query query{};
  query.kinds = TARE_KIND_PRESET;
  query.flags = TARE_QUERY_NO_PROBES;
  const Catalog catalog = Catalog::list(query);
  std::vector<std::string> names;
  for (const Entry &entry : catalog.entries()) names.emplace_back(entry.name);
  return names;
}

// On a hybrid CPU a bare name is the sum over every type of core, and needs a definition on each.
std::string on_core(const std::string &name, const tare_machine &machine, const tare_pmu &pmu) {
  return machine.core_pmu_count > 1 ? std::string(pmu.name) + '/' + name + '/' : name;
}

void try_presets(CoreResult &core, const tare_machine &machine, const tare_pmu &pmu) {
  const std::vector<Kernel> kernels = make_kernels(core.caches, *machine.hypervisor);
  if (kernels.empty()) {
    core.reason = "there are kernels only for x86-64 and arm64";
    return;
  }
  const std::vector<std::string> names = preset_names();
  for (size_t i = 0; i < names.size(); i++) {
    show_progress("validating " + core.pmu,
                  static_cast<double>(i) / static_cast<double>(names.size()));
    const Catalog catalog = Catalog::describe(on_core(names[i], machine, pmu), {});
    const Entry &entry = catalog.entries().at(0);
    if (entry.availability == TARE_ABSENT) continue;
    core.presets.push_back(try_preset(names[i], entry, machine.cpu_vendor, kernels));
  }
  clear_progress();
}

CoreResult try_core(const tare_machine &machine, const tare_pmu &pmu, bool with_read_costs) {
  CoreResult core{pmu.name, pmu.counters};
  if (pmu.availability != TARE_AVAILABLE) {
    core.reason = "its counters cannot be opened";
    core.cause = pmu.cause;
    return core;
  }
  const CpuPinner pinner;
  const std::optional<int> cpu = pinner.stay_on_one_of(pmu.cpus);
  if (!cpu) {
    core.reason = "this process may not run on a core of this type";
    return core;
  }
  core.caches = caches_of(*cpu);
  try_presets(core, machine, pmu);
  if (with_read_costs) {
    core.read_costs = time_reads(on_core("PAPI_TOT_INS", machine, pmu) + ',' +
                                 on_core("PAPI_TOT_CYC", machine, pmu));
  }
  return core;
}

}  // namespace

Validation validate(const tare_machine &machine, bool with_read_costs) {
  Validation validation;
  if (!machine.core_pmu_count) {
    validation.reason = *machine.hypervisor ? "this virtual machine has no hardware counters"
                                            : "this machine has no hardware counters";
  }
  for (int i = 0; i < machine.core_pmu_count; i++) {
    validation.cores.push_back(try_core(machine, *tare_machine_pmu(&machine, i), with_read_costs));
  }
  return validation;
}

}  // namespace tare::cli::validation
