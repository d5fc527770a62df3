/* The public facts about this machine. */
#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <tare/machine.h>
#include <unistd.h>

#include "events/lists/probe.h"
#include "events/name/libpfm.h"
#include "events/tables/cores.h"
#include "events/tables/preset_chain.h"
#include "kernel/arch.h"
#include "kernel/clock_source.h"
#include "kernel/host.h"
#include "kernel/pmu_folders.h"
#include "kernel/seccomp.h"
#include "support/error.h"

enum { CAPABILITY_IPC_LOCK = 14, CAPABILITY_SYS_ADMIN = 21, CAPABILITY_PERFMON = 38 };

struct machine_facts {
  struct tare_machine machine;
  struct names *names; /* owns all of this */
  struct tare_pmu *pmus;
};

static const char *keep(struct machine_facts *survey, const char *text) {
  return arena_copy(&survey->names->arena, text, strlen(text));
}

static int32_t number_in(const struct pmu *pmu, const char *folder, const char *file,
                         int32_t otherwise) {
  char buffer[PMU_FILE_SIZE];
  const char *text = pmu_read(pmu, folder, file, "", buffer);
  return text ? (int32_t)strtol(text, NULL, 10) : otherwise;
}

/* AMD's core PMU has no precise mode, but hands precise events on to IBS. */
static int32_t max_precise(const struct names *names, const struct pmu *core) {
  int32_t level = number_in(core, "caps", "max_precise", 0);
  for (size_t i = 0; i < names->pmu_count && !level; i++)
    if (strcmp(names->pmus[i]->name, "ibs_op") == 0) level = 2;
  return level;
}

static void add_pmu(struct machine_facts *survey, struct prober *prober, struct pmu *pmu) {
  struct tare_machine *machine = &survey->machine;
  if (!pmu_load(survey->names, pmu)) return;
  struct probe_verdict verdict = probe_pmu(prober, pmu);
  struct tare_pmu *entry = &survey->pmus[machine->pmu_count++];
  *entry = (struct tare_pmu){.size = sizeof *entry,
                             .name = pmu->name,
                             .cpus = pmu->cpus ? pmu->cpus : "",
                             .cause = verdict.cause,
                             .type = pmu->type,
                             .kind = pmu->system_wide ? TARE_PMU_SYSTEM_WIDE : TARE_PMU_OTHER,
                             .availability = availability_of(verdict.error),
                             .error = verdict.error};
  if (pmu->kind == PMU_SOFTWARE) entry->kind = TARE_PMU_SOFTWARE;
  if (pmu->kind != PMU_CORE) return;
  entry->kind = TARE_PMU_CORE;
  entry->counters = verdict.error ? 0 : probe_counters(survey->names, pmu);
  entry->max_precise = max_precise(survey->names, pmu);
  if (entry->max_precise > machine->max_precise) machine->max_precise = entry->max_precise;
  machine->core_pmu_count++;
}

static void survey_pmus(struct machine_facts *survey) {
  struct names *names = survey->names;
  struct prober prober = {.names = names};
  /* The core PMU may be known even if the PMUs could not be listed. */
  size_t most = names->pmu_count + names->core_count;
  survey->pmus = arena_take(&names->arena, most * sizeof *survey->pmus);
  for (unsigned i = 0; survey->pmus && i < names->core_count; i++)
    if (names->cores[i]->in_sysfs) add_pmu(survey, &prober, names->cores[i]);
  for (size_t i = 0; survey->pmus && i < names->pmu_count; i++)
    if (names->pmus[i]->kind != PMU_CORE) add_pmu(survey, &prober, names->pmus[i]);
}

static void survey_cpu(struct machine_facts *survey) {
  struct tare_machine *machine = &survey->machine;
  struct utsname system = {0};
  char text[CPU_TEXT_SIZE];
  uname(&system);
  machine->architecture = keep(survey, system.machine);
  machine->kernel = keep(survey, system.release);
  machine->online_cpus = (int32_t)sysconf(_SC_NPROCESSORS_ONLN);
  struct cpu_identity identity = arch_cpu_identity(0);
  machine->cpu_vendor = keep(survey, identity.vendor);
  machine->family = (int32_t)identity.family;
  machine->model = (int32_t)identity.model;
  cpu_identity_print(&identity, text);
  machine->cpu_id = keep(survey, text);
  arch_cpu_name(text);
  machine->cpu_name = keep(survey, text);
  arch_hypervisor(text);
  machine->hypervisor = keep(survey, text);
  const struct section *model = presets_chain(survey->names, 0)->model;
  machine->cpu_model =
      model ? arena_copy(&survey->names->arena, model->name.text, model->name.length) : "";
  machine->libpfm = libpfm_core_name(survey->names);
  machine->libpfm_cause = libpfm_obstacle();
  if (!*machine->libpfm && !*machine->libpfm_cause)
    machine->libpfm_cause = secure_getenv("LIBPFM_FORCE_PMU")
                                ? "LIBPFM_FORCE_PMU names no core PMU that libpfm4 has. Unset it"
                                : "this libpfm4 does not know the CPU. A newer one may";
}

static void survey_settings(struct machine_facts *survey) {
  struct tare_machine *machine = &survey->machine;
  const struct pmu *core = survey->names->cores[0];
  machine->paranoid = (int32_t)host_setting("perf_event_paranoid", TARE_UNREADABLE);
  machine->nmi_watchdog = (int32_t)host_setting("nmi_watchdog", TARE_UNREADABLE);
  machine->mlock_kb = (int32_t)host_setting("perf_event_mlock_kb", TARE_UNREADABLE);
  machine->max_sample_rate = (int32_t)host_setting("perf_event_max_sample_rate", TARE_UNREADABLE);
  machine->user_access = (int32_t)host_setting("perf_user_access", TARE_UNREADABLE);
  machine->user_access_path =
      machine->user_access == TARE_UNREADABLE ? "" : "/proc/sys/kernel/perf_user_access";
  if (pmu_find_file(survey->names, survey->names->cores[0], "", slice_of("rdpmc"))) {
    machine->user_access_path =
        arena_print(&survey->names->arena, HOST_PMU_DIRECTORY "/%s/rdpmc", core->name);
    machine->user_access = number_in(core, "", "rdpmc", TARE_UNREADABLE);
  }
  machine->has_seccomp_filter = seccomp_has_filter();
  uint64_t capabilities = host_capabilities();
  machine->has_perf_capability =
      (capabilities >> CAPABILITY_PERFMON | capabilities >> CAPABILITY_SYS_ADMIN) & 1;
  machine->can_lock_memory = capabilities >> CAPABILITY_IPC_LOCK & 1;
  struct rlimit limit = {0};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  machine->memlock_bytes = limit.rlim_cur == RLIM_INFINITY ? -1 : (int64_t)limit.rlim_cur;
}

static void survey_clock(struct machine_facts *survey) {
  struct tare_machine *machine = &survey->machine;
  char name[CLOCK_SOURCE_SIZE];
  clock_source_name(name);
  machine->clock_source = keep(survey, name);
  machine->clock_cause = "";
#ifdef ARCH_X86_64
  const char *obstacle = clock_source_tsc_obstacle(name);
  if (obstacle) machine->clock_cause = obstacle;
  machine->tsc_is_stable = !obstacle || clock_source_tsc_is_stable();
#endif
}

int tare_machine_open(const struct tare_machine **machine) {
  if (!machine) return fail(-EINVAL, "the address to put the machine's facts in is null.");
  *machine = NULL;
  struct names *names;
  int error = names_open(&names, false);
  struct machine_facts *survey = error ? NULL : arena_take(&names->arena, sizeof *survey);
  if (survey && pmus_find_all(names)) {
    *survey = (struct machine_facts){.machine.size = sizeof survey->machine, .names = names};
    survey_pmus(survey);
    survey_cpu(survey);
    survey_settings(survey);
    survey_clock(survey);
  }
  if (!error) error = names_check(names);
  if (error)
    names_close(names);
  else
    *machine = (const struct tare_machine *)survey;
  return error;
}

const struct tare_pmu *tare_machine_pmu(const struct tare_machine *machine, int index) {
  return machine && index >= 0 && index < machine->pmu_count
             ? &((const struct machine_facts *)machine)->pmus[index]
             : NULL;
}

void tare_machine_close(const struct tare_machine *machine) {
  if (machine) names_close(((const struct machine_facts *)machine)->names);
}
