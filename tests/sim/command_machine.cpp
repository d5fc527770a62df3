// Linked with the command's own objects, this makes `tare` run on a simulated machine. Variables
// named SIM_* describe it. Each tare_start() is followed by as much work as the doctor's loop.
#include <cstdio>
#include <cstdlib>
#include <string>

#include "doctor/known_loop.h"
#include "model/cpu.h"
#include "model/kernel.h"

namespace {

int setting(const char *name, int otherwise = 0) {
  const char *text = std::getenv(name);
  return text ? std::stoi(text) : otherwise;
}

sim::Machine described_machine() {
  sim::Machine machine;
  machine.paranoid = setting("SIM_PARANOID", 0);
  machine.nmi_watchdog = setting("SIM_WATCHDOG");
  machine.user_rdpmc = setting("SIM_RDPMC", 1);
  machine.extra_files["/sys/bus/event_source/devices/cpu/rdpmc"] = machine.user_rdpmc ? "1" : "0";
  if (const char *level = std::getenv("SIM_SHOWN_PARANOID")) {  // as a capability holder sees it
    machine.extra_files["/proc/sys/kernel/perf_event_paranoid"] = level;
  }
  if (setting("SIM_HYBRID")) {
    machine.pmus = {{"cpu_core", PERF_TYPE_RAW, "0"}, {"cpu_atom", 10, "1"}};
    machine.extra_files.erase("/sys/bus/event_source/devices/cpu/rdpmc");
  }
  if (setting("SIM_NO_STALLS")) {
    machine.pmus[0].constraints[{PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND}] = 0;
  }
  return machine;
}

struct Simulation {
  sim::Kernel kernel{described_machine()};
  int starts = 0;

  Simulation() {
    constexpr int cannot_simulate = 77;
    if (!sim::rdpmc_faults()) std::_Exit(cannot_simulate);
  }
  ~Simulation() {
    if (setting("SIM_REPORT_OPENS")) std::fprintf(stderr, "opens %zu\n", kernel.calls.open);
    if (*kernel.fault()) {
      std::fprintf(stderr, "the simulated kernel was misused: %s\n", kernel.fault());
      std::abort();
    }
  }

  void work() {
    const int miscounted_start = setting("SIM_16X_AT_START", -1);  // 0 for all of them
    const bool miscounts = ++starts == miscounted_start || miscounted_start == 0;
    const int64_t units = tare::cli::doctor::loop_turns * (miscounts ? 16 : 1);
    if (!setting("SIM_HYBRID")) return kernel.work(units);
    kernel.work(units / 4);
    kernel.migrate("cpu_atom");
    kernel.work(units - units / 4);
    kernel.migrate("cpu_core");
  }
} simulation;

}  // namespace

extern "C" int __real_tare_start(tare_set *set);

extern "C" int __wrap_tare_start(tare_set *set) {
  const int result = __real_tare_start(set);
  simulation.work();
  return result;
}
