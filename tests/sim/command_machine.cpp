// Linked with the command's own objects, this makes `tare` run on a simulated PMU that miscounts.
// Each tare_start() is followed by as much work as the doctor's loop. That is counted 16 times over
// after the start whose number is in SIM_16X_AT_START, or with 0 after all of them.
#include <cstdio>
#include <cstdlib>
#include <string>

#include "doctor/known_loop.h"
#include "model/cpu.h"
#include "model/kernel.h"

namespace {

sim::Machine permissive_machine() {
  sim::Machine machine;
  machine.paranoid = 0;
  return machine;
}

struct Simulation {
  sim::Kernel kernel{permissive_machine()};
  int starts = 0;

  Simulation() {
    constexpr int cannot_simulate = 77;
    if (!sim::rdpmc_faults()) std::_Exit(cannot_simulate);
  }
  ~Simulation() {
    if (*kernel.fault()) {
      std::fprintf(stderr, "the simulated kernel was misused: %s\n", kernel.fault());
      std::abort();
    }
  }

  void work() {
    const char *setting = std::getenv("SIM_16X_AT_START");
    const int miscounted_start = setting ? std::stoi(setting) : -1;
    const bool miscounts = ++starts == miscounted_start || miscounted_start == 0;
    kernel.work(tare::cli::doctor::loop_turns * (miscounts ? 16 : 1));
  }
} simulation;

}  // namespace

extern "C" int __real_tare_start(tare_set *set);

extern "C" int __wrap_tare_start(tare_set *set) {
  const int result = __real_tare_start(set);
  simulation.work();
  return result;
}
