#include "model/machine.h"

#include <unistd.h>

namespace sim {

Counters Pmu::counters() const {
  return (general(general_counters) - 1) | (fixed(fixed_counters) - fixed(0));
}

Counters Pmu::counters_for(Code code) const {
  const auto found = constraints.find(code);
  return counters() & (found == constraints.end() ? kAnyGeneral : found->second);
}

Files Machine::files() const {
  Files all = extra_files;
  const auto add = [&](const std::string &path, const std::string &line) {
    all.emplace(path, line + "\n");
  };
  add("/proc/sys/kernel/perf_event_paranoid", std::to_string(paranoid));
  add("/proc/sys/kernel/nmi_watchdog", "0");
  add("/proc/sys/kernel/perf_event_mlock_kb", "516");
  add("/sys/devices/system/clocksource/clocksource0/current_clocksource", "tsc");
  // Software events go to the host's kernel, so the CPUs must be ones that it has.
  add("/sys/devices/system/cpu/online", "0-" + std::to_string(sysconf(_SC_NPROCESSORS_ONLN) - 1));

  const std::string devices = "/sys/bus/event_source/devices/";
  add(devices + "software/type", std::to_string(PERF_TYPE_SOFTWARE));
  for (const Pmu &pmu : pmus) {
    const std::string directory = devices + pmu.name;
    add(directory + "/type", std::to_string(pmu.type));
    add(directory + "/format/event", "config:0-7");
    add(directory + "/format/umask", "config:8-15");
    if (!pmu.cpus.empty()) add(directory + (pmu.system_wide ? "/cpumask" : "/cpus"), pmu.cpus);
  }
  return all;
}

}  // namespace sim
