#include <fmt/format.h>
#include <tare/sample.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "doctor/finding.h"
#include "support/text.h"

namespace tare::cli::doctor {
namespace {

std::vector<tare_pmu> pmus_of_kind(const tare_machine &machine, int kind) {
  std::vector<tare_pmu> pmus;
  for (int i = 0; const tare_pmu *pmu = tare_machine_pmu(&machine, i); i++) {
    if (pmu->kind == kind) pmus.push_back(*pmu);
  }
  return pmus;
}

Finding describe_cpu(const tare_machine &machine) {
  return {"cpu", Verdict::ok,
          fmt::format("{} ({}), {} online, Linux {} on {}",
                      *machine.cpu_name ? machine.cpu_name : machine.cpu_vendor, machine.cpu_id,
                      machine.online_cpus, machine.kernel, machine.architecture)};
}

Finding describe_hypervisor(const tare_machine &machine) {
  if (!*machine.hypervisor) return {"hypervisor", Verdict::ok, "none was found"};
  return {"hypervisor", Verdict::ok,
          fmt::format(
              "{}{}", machine.hypervisor,
              machine.core_pmu_count ? ". A counter read may trap to it; see `tare cost`" : "")};
}

Remedy how_to_get_counters(const tare_machine &machine) {
  const auto runs_under = [&machine](const char *name) {
    return strcasestr(machine.hypervisor, name) != nullptr;
  };
  if (!*machine.hypervisor) {
    return {"To see why the kernel found none", "sudo dmesg | grep -iE 'pmu|perf'"};
  }
  const char *purpose = "On a cloud, choose a bare-metal or PMU-enabled type. On your own host";
  if (runs_under("vmware")) return {purpose, "echo 'vpmc.enable = \"TRUE\"' >> MACHINE.vmx"};
  if (runs_under("hyper-v") || runs_under("microsoft")) {
    return {purpose, "Set-VMProcessor MACHINE -Perfmon pmu"};
  }
  if (runs_under("xen")) return {purpose, "xl info xen_commandline  # must include vpmu=on"};
  return {purpose,
          fmt::format("qemu-system-{} -enable-kvm -cpu host,pmu=on ...", machine.architecture)};
}

Finding examine_core_pmus(const tare_machine &machine) {
  if (machine.core_pmu_count == 0) {
    return {"pmu",
            Verdict::limited,
            fmt::format("this {}machine has no hardware counters, so there are no cycles or "
                        "instructions. Software events such as task-clock need none",
                        *machine.hypervisor ? "virtual " : ""),
            {how_to_get_counters(machine)}};
  }
  Verdict verdict = Verdict::ok;
  std::vector<std::string> parts;
  for (const tare_pmu &pmu : pmus_of_kind(machine, TARE_PMU_CORE)) {
    std::string part = pmu.name;
    if (machine.core_pmu_count > 1) part += fmt::format(" (CPUs {})", pmu.cpus);
    if (pmu.availability == TARE_AVAILABLE) {
      part += fmt::format(" counts {} events at once", pmu.counters);
    } else {
      part += fmt::format(" cannot be used: {}", pmu.cause);
      verdict = Verdict::limited;
    }
    parts.push_back(part);
  }
  return {"pmu", verdict, join(parts, "; ")};
}

Finding examine_presets(const tare_machine &machine) {
  if (*machine.cpu_model)
    return {"presets", Verdict::ok, fmt::format("those of {}", machine.cpu_model)};
  return {"presets",
          Verdict::limited,
          fmt::format("none are written for {}, so only those built on generic events apply",
                      machine.cpu_id),
          {{"To see them", "tare list --kind preset"}}};
}

Finding examine_libpfm(const tare_machine &machine) {
  if (*machine.libpfm) {
    return {"libpfm4", Verdict::ok, fmt::format("it knows this CPU as {}", machine.libpfm)};
  }
  return {"libpfm4",
          Verdict::limited,
          machine.libpfm_cause,
          {{"Generic, sysfs and raw names work without it", "tare list --kind generic,sysfs"}}};
}

Finding examine_watchdog(const tare_machine &machine) {
  if (machine.nmi_watchdog == TARE_UNREADABLE) {
    return {"nmi-watchdog", Verdict::ok, "this kernel shows none"};
  }
  if (machine.nmi_watchdog <= 0) return {"nmi-watchdog", Verdict::ok, "off"};
  if (!machine.core_pmu_count) return {"nmi-watchdog", Verdict::ok, "on, with no counter to hold"};
  return {"nmi-watchdog",
          Verdict::limited,
          "on. It holds one counter on each CPU, so events take turns sooner",
          {{"To free that counter", "sudo sysctl kernel.nmi_watchdog=0"}}};
}

// What the PMU offers may not open for this user, or with this kernel.
Finding try_precision() {
  constexpr const char *meanings[] = {"samples skid by a constant distance",
                                      "samples name the exact instruction",
                                      "samples name the exact instruction, without bias"};
  tare_sampler_options options{};
  options.size = sizeof options;
  options.flags = TARE_SAMPLE_PRECISE | TARE_SAMPLE_KERNEL | TARE_SAMPLE_UNBATCHED;
  options.period = 1'000'000;
  options.ring_bytes = 4096;
  tare_sampler *sampler = nullptr;
  if (tare_sampler_open(&sampler, &options) < 0) {
    std::string cause = tare_last_error();
    if (!cause.empty() && cause.back() == '.') cause.pop_back();
    return {"precise-sampling", Verdict::limited, cause};
  }
  const int mechanism = tare_sampler_sampling(sampler)->mechanism;
  const int level = std::clamp(tare_sampler_sampling(sampler)->precision, 1, 3);
  tare_sampler_close(sampler);
  return {"precise-sampling", Verdict::ok,
          fmt::format("by {}, up to level {}: {}", tare_mechanism_name(mechanism), level,
                      meanings[level - 1])};
}

Finding examine_precision(const tare_machine &machine) {
  if (machine.max_precise > 0) return try_precision();
  return {"precise-sampling", Verdict::limited,
          machine.core_pmu_count
              ? "none is offered, so a sample may land some instructions after its event"
              : "none without hardware counters. Samples can be taken by timer"};
}

Remedy how_to_get_tsc(const tare_machine &machine) {
  if (!*machine.clock_source) return {"To let tare see it", "sudo mount -t sysfs sysfs /sys"};
  if (!machine.tsc_is_stable) {
    return {"To see why, such as a boot option or a drift between CPUs",
            "sudo dmesg | grep -iE 'tsc|clocksource'"};
  }
  return {"To use the TSC in programs that start from now on",
          "echo tsc | sudo tee /sys/devices/system/clocksource/clocksource0/current_clocksource"};
}

Finding examine_clock(const tare_machine &machine) {
  const std::string_view source = *machine.clock_source ? machine.clock_source : "unknown";
  if (!*machine.clock_cause) {
    return {"clock", Verdict::ok,
            fmt::format("the kernel's clock source is {}{}", source,
                        machine.tsc_is_stable ? ", and tare reads the TSC" : "")};
  }
  return {"clock",
          Verdict::limited,
          fmt::format("slow. Each start, stop and region mark asks the kernel for the time. Its "
                      "clock source is {}: {}",
                      source, machine.clock_cause),
          {how_to_get_tsc(machine)}};
}

}  // namespace

std::vector<Finding> examine_hardware(const tare_machine &machine) {
  std::vector<Finding> findings = {describe_cpu(machine), describe_hypervisor(machine),
                                   examine_core_pmus(machine)};
  if (machine.core_pmu_count) {
    findings.push_back(examine_presets(machine));
    findings.push_back(examine_libpfm(machine));
  }
  findings.push_back(examine_clock(machine));
  findings.push_back(examine_watchdog(machine));
  findings.push_back(examine_precision(machine));
  return findings;
}

}  // namespace tare::cli::doctor
