#include "model/machine.h"

#include <unistd.h>

namespace sim {

Counters Pmu::counters() const {
  return (general(general_counters) - 1) | (fixed(fixed_counters) - fixed(0));
}

Counters Pmu::counters_for(Code code) const {
  constexpr int kFirstShare = 16;
  if (topdown && code == kSlots) return fixed(3);
  if (topdown && is_share_of_slots(code)) return fixed(kFirstShare + (code.second >> 8 & 7));
  const auto found = constraints.find(code);
  return counters() & (found == constraints.end() ? kAnyGeneral : found->second);
}

Files Machine::files() const {
  Files all = extra_files;
  const auto add = [&](const std::string &path, const std::string &line) {
    all.emplace(path, line + "\n");
  };
  add("/proc/sys/kernel/perf_event_paranoid", std::to_string(paranoid));
  add("/proc/sys/kernel/nmi_watchdog", nmi_watchdog ? "1" : "0");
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
    if (!pmu.topdown) continue;
    add(directory + "/events/slots", "event=0x00,umask=0x4");
    int umask = 0x80;
    for (const char *share : {"retiring", "bad-spec", "fe-bound", "be-bound"})
      add(directory + "/events/topdown-" + share, "event=0x00,umask=" + std::to_string(umask++));
  }
  return all;
}

}  // namespace sim
