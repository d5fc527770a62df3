// What `tare record` needs of the kernel's tracing: probes for --request, and the tracepoint that
// tells who woke a request.
#include <fcntl.h>
#include <sys/stat.h>

#include "doctor/finding.h"
#include "record/probes/tracefs.h"
#include "support/counter_set.h"

namespace tare::cli::doctor {
namespace {

bool may_sample_cpus() {
  tare_options on_cpus{};
  on_cpus.scope = TARE_SCOPE_CPU;
  return !why_not_countable("cpu-clock", on_cpus);
}

bool is_in_first_pid_namespace() {
  constexpr ino_t first = 0xeffffffc;
  struct stat space {};
  return stat("/proc/self/ns/pid", &space) != 0 || space.st_ino == first;
}

void check_probes(bool on_cpus) {
  const probes::Tracefs tracefs(probes::definitions_file, probes::to_append);
  if (!on_cpus) throw Error("that takes root, CAP_PERFMON or kernel.perf_event_paranoid at 0.");
}

void check_wakers(const tare_machine &machine, bool on_cpus) {
  if (!is_in_first_pid_namespace())
    throw Error("the kernel numbers woken threads as they are outside this pid namespace.");
  const probes::Tracefs tracefs("events/sched/sched_waking/format", O_RDONLY);
  if (tracefs.is_detached() && machine.has_seccomp_filter)
    throw Error("under a seccomp filter, tracefs must be mounted at /sys/kernel/tracing.");
  if (!on_cpus || !(machine.has_perf_capability || machine.paranoid == -1))
    throw Error("that takes root, CAP_PERFMON or kernel.perf_event_paranoid at -1.");
}

template <typename Check>
Finding examine_right(const char *topic, const char *granted, const char *denied, Check check) {
  try {
    check();
    return {topic, Verdict::ok, granted};
  } catch (const Error &error) {
    Finding finding{topic, Verdict::limited, std::string(denied) + ": " + error.what()};
    finding.text.pop_back();  // findings end without a full stop
    return finding;
  }
}

}  // namespace

std::vector<Finding> examine_tracing(const tare_machine &machine) {
  const bool on_cpus = may_sample_cpus();
  return {
      examine_right("probes", "`tare record --request` can set probes",
                    "`tare record --request` cannot set probes", [&] { check_probes(on_cpus); }),
      examine_right("wakers", "a recording can tell who woke a request",
                    "a recording cannot tell who woke a request",
                    [&] { check_wakers(machine, on_cpus); })};
}

}  // namespace tare::cli::doctor
