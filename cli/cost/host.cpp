#include "cost/host.h"

#include <fmt/format.h>
#include <sched.h>
#include <tare/machine.h>

#include <fstream>

#include "support/counter_set.h"
#include "support/files.h"

namespace tare::cli::cost {
namespace {

std::optional<bool> kpti_state(const std::string &architecture) {
  const std::string state = first_line_of("/sys/devices/system/cpu/vulnerabilities/meltdown");
  if (state.find("PTI") != std::string::npos) return true;
  if (architecture == "x86_64") {
    // pti=on turns it on for a CPU that is not affected, which only the flags then show.
    std::ifstream cpuinfo("/proc/cpuinfo");
    for (std::string line; std::getline(cpuinfo, line);) {
      if (line.rfind("flags", 0) == 0) return (line + ' ').find(" pti ") != std::string::npos;
    }
  }
  // arm64 may use it on a CPU that is not affected, and says so only in the kernel's log.
  return state.rfind("Vulnerable", 0) == 0 ? std::optional<bool>(false) : std::nullopt;
}

std::optional<PublishedCost> published_for(const tare_machine &machine) {
  if (std::string_view(machine.cpu_vendor) != "GenuineIntel" || machine.family != 6) return {};
  for (const int model : {0x3c, 0x3f, 0x45, 0x46}) {
    if (machine.model == model) return PublishedCost{"Haswell", 913, 142};
  }
  for (const int model : {0x4e, 0x5e, 0x55}) {
    if (machine.model == model) return PublishedCost{"Skylake", 942, 144};
  }
  return {};
}

int pin_to_present_cpu() {
  const int cpu = sched_getcpu();
  if (cpu < 0) throw os_error("cannot tell which CPU this is");
  cpu_set_t *only = CPU_ALLOC(cpu + 1);
  if (!only) throw std::bad_alloc();
  const size_t size = CPU_ALLOC_SIZE(cpu + 1);
  CPU_ZERO_S(size, only);
  CPU_SET_S(cpu, size, only);
  const int error = sched_setaffinity(0, size, only) < 0 ? errno : 0;
  CPU_FREE(only);
  if (error) throw os_error("cannot stay on one CPU", error);
  return cpu;
}

}  // namespace

Host pin_and_describe_host() {
  const tare_machine *opened = nullptr;
  check(tare_machine_open(&opened));
  const std::unique_ptr<const tare_machine, decltype(&tare_machine_close)> machine(
      opened, tare_machine_close);
  const int cpu = pin_to_present_cpu();
  return {machine->cpu_name,
          machine->cpu_id,
          machine->architecture,
          machine->kernel,
          first_line_of(fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/scaling_governor", cpu)),
          machine->hypervisor,
          kpti_state(machine->architecture),
          published_for(*machine),
          cpu};
}

}  // namespace tare::cli::cost
