// Settings are only read. What they allow is found by trying, since capabilities and distributions'
// patches change their meaning.
#include <fmt/format.h>

#include "doctor/finding.h"
#include "support/counter_set.h"
#include "support/text.h"

namespace tare::cli::doctor {
namespace {

using Obstacle = std::optional<std::string>;

Remedy lower_paranoia(const char *purpose, int level) {
  return {purpose, fmt::format("sudo sysctl kernel.perf_event_paranoid={}", level)};
}

bool blames(const Obstacle &obstacle, const char *word) {
  return obstacle && obstacle->find(word) != std::string::npos;
}

Finding examine_counting(const Obstacle &obstacle) {
  if (!obstacle) return {"counting", Verdict::ok, "this process may open events"};
  return {"counting", Verdict::failed, "nothing can be counted: " + *obstacle};
}

Finding examine_paranoia(const tare_machine &machine, const Obstacle &to_counting) {
  const int level = machine.paranoid;
  const std::string setting = level == TARE_UNREADABLE
                                  ? "kernel.perf_event_paranoid cannot be read"
                                  : fmt::format("kernel.perf_event_paranoid is {}", level);
  if (to_counting && level > 2 && !blames(to_counting, "seccomp")) {
    return {"paranoid",
            Verdict::failed,
            setting + ", which forbids all counting",
            {lower_paranoia("To count your own programs", 2)}};
  }
  if (to_counting) return {"paranoid", Verdict::ok, setting + ", which is not the obstacle"};

  const Remedy for_cpus = lower_paranoia("For whole CPUs, energy and memory traffic too", 0);
  if (why_not_countable("page-faults:k")) {
    return {"paranoid",
            Verdict::limited,
            setting + ": your own programs can be counted, in user mode only",
            {lower_paranoia("For kernel mode and context switches", 1), for_cpus}};
  }
  tare_options on_cpus{};
  on_cpus.scope = TARE_SCOPE_CPU;
  if (why_not_countable("cpu-clock", on_cpus)) {
    return {"paranoid",
            Verdict::limited,
            setting + ": your own programs can be counted, in user and kernel mode",
            {for_cpus}};
  }
  return {"paranoid", Verdict::ok,
          setting + (level > 0 && machine.has_perf_capability
                         ? ", but this process's capabilities let it count everything"
                         : ": programs and whole CPUs can be counted")};
}

Finding examine_seccomp(const tare_machine &machine, const Obstacle &to_counting) {
  if (!machine.has_seccomp_filter) return {"seccomp", Verdict::ok, "there is no filter"};
  if (!to_counting) return {"seccomp", Verdict::ok, "there is a filter, and it allows counting"};
  if (!blames(to_counting, "seccomp")) {
    return {"seccomp", Verdict::limited, "there is a filter, which may be a second obstacle"};
  }
  return {"seccomp",
          Verdict::failed,
          "a filter blocks perf_event_open",
          {{"For a Docker container", "docker run --cap-add PERFMON ..."},
           {"If it has that capability, allow perf_event_open in a copy of the profile",
            "docker run --security-opt seccomp=PROFILE.json ..."},
           {"For a service, add SystemCallFilter=perf_event_open", "sudo systemctl edit UNIT"}}};
}

Finding examine_user_access(const tare_machine &machine) {
  const char *path = machine.user_access_path;
  if (!machine.core_pmu_count) {
    return {"user-access", Verdict::ok, "does not apply without hardware counters"};
  }
  if (!*path) return {"user-access", Verdict::ok, "this kernel has no such setting"};
  if (machine.user_access == TARE_UNREADABLE) {
    return {"user-access", Verdict::ok,
            fmt::format("{} cannot be read by this user; the read path shows its effect", path)};
  }
  const std::string setting = fmt::format("{} is {}", path, machine.user_access);
  if (machine.user_access > 0) return {"user-access", Verdict::ok, setting};
  return {"user-access",
          Verdict::limited,
          setting + ", so each read of a counter is a system call",
          {{"To read in user mode", fmt::format("echo 1 | sudo tee {}", path)}}};
}

Finding examine_locked_memory(const tare_machine &machine) {
  if (machine.can_lock_memory || machine.memlock_bytes < 0 || machine.paranoid == -1) {
    return {"locked-memory", Verdict::ok, "there is no limit on this process's pages and rings"};
  }
  constexpr int64_t kernels_default_kb = 516;
  const int64_t per_cpu_kb = machine.mlock_kb == TARE_UNREADABLE ? 0 : machine.mlock_kb;
  const int64_t own_kb = machine.memlock_bytes / 1024;
  const std::string text = fmt::format(
      "pages and rings may take {} KiB a CPU (kernel.perf_event_mlock_kb), then {} KiB more "
      "(`ulimit -l`)",
      with_commas(per_cpu_kb), with_commas(own_kb));
  if (per_cpu_kb * machine.online_cpus + own_kb >= kernels_default_kb * machine.online_cpus) {
    return {"locked-memory", Verdict::ok, text};
  }
  return {"locked-memory",
          Verdict::limited,
          text + ". Past that, reads are system calls and rings shrink",
          {{"To restore the default",
            fmt::format("sudo sysctl kernel.perf_event_mlock_kb={}", kernels_default_kb)}}};
}

Finding examine_read_path(const tare_machine &machine) {
  for (const char *event : {"instructions", "task-clock"}) {
    if (why_not_countable(event)) continue;
    const CounterSet set(event);
    const tare_detail detail = set.details().at(0);
    const std::string text = fmt::format("{} for {}", tare_path_name(detail.path), event);
    if (detail.path != TARE_PATH_SYSCALL) {
      return {"read-path", Verdict::ok, text + ", with no system call"};
    }
    Finding slow{"read-path", Verdict::limited, text + ": " + detail.path_reason};
    if (machine.user_access == TARE_UNREADABLE && *machine.user_access_path) {
      slow.remedies = {
          {"To see the setting", fmt::format("sudo cat {}", machine.user_access_path)}};
    }
    return slow;
  }
  return {"read-path", Verdict::limited, "none, as no event opens"};
}

}  // namespace

std::vector<Finding> examine_permissions(const tare_machine &machine) {
  const Obstacle to_counting = why_not_countable("task-clock");
  return {examine_counting(to_counting),         examine_paranoia(machine, to_counting),
          examine_seccomp(machine, to_counting), examine_user_access(machine),
          examine_locked_memory(machine),        examine_read_path(machine)};
}

}  // namespace tare::cli::doctor
