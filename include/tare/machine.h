/* The facts about this machine and process that decide what can be counted. Nothing here changes
 * a setting. Structs start with their size, as later versions may add fields, and their strings are
 * never NULL. */
#ifndef TARE_MACHINE_H
#define TARE_MACHINE_H

#include "events.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A setting that this kernel lacks, or that this user may not read. */
#define TARE_UNREADABLE INT32_MIN

enum tare_pmu_kind {
  TARE_PMU_CORE = 0,        /* the CPU's own counters */
  TARE_PMU_SOFTWARE = 1,    /* kept by the kernel */
  TARE_PMU_SYSTEM_WIDE = 2, /* counts for whole CPUs or sockets: uncore, energy */
  TARE_PMU_OTHER = 3
};

struct tare_pmu {
  size_t size;
  const char *name;
  const char *cpus;     /* where its events open, such as "0-7", or "" for anywhere */
  const char *cause;    /* unless it is available: why, and the remedy */
  uint32_t type;        /* for perf_event_attr */
  int32_t kind;         /* enum tare_pmu_kind */
  int32_t availability; /* enum tare_availability, from a probe */
  int32_t error;        /* the probe's negative errno, or 0 */
  int32_t counters;     /* core PMUs: how many copies of one event fit in a group; else 0 */
  int32_t max_precise;  /* core PMUs: the highest precise level, 0 to 3 */
};

struct tare_machine {
  size_t size;
  const char *architecture;     /* "x86_64", "aarch64" */
  const char *kernel;           /* its release */
  const char *cpu_name;         /* as the CPU gives it, or "" */
  const char *cpu_vendor;       /* "GenuineIntel", "AuthenticAMD", "arm" */
  const char *cpu_id;           /* as a preset file's `match:` has it: "GenuineIntel-6-55" */
  const char *cpu_model;        /* the tare_cpu_model whose presets are in use, or "" */
  const char *hypervisor;       /* its name, "unknown" if it has none, or "" if none was found */
  const char *libpfm;           /* libpfm4's name for the core PMU, or "" */
  const char *libpfm_cause;     /* why there is none, or "" */
  const char *user_access_path; /* the file that allows user-mode reads, or "" */
  int32_t family, model;        /* on Arm, the implementer and the part */
  int32_t online_cpus;
  int32_t pmu_count;
  int32_t core_pmu_count; /* 0 without hardware counters, 2 or more on a hybrid CPU */
  int32_t max_precise;    /* the highest of any core PMU */
  int32_t has_seccomp_filter;
  int32_t has_perf_capability; /* CAP_PERFMON or CAP_SYS_ADMIN */
  /* Each of these may be TARE_UNREADABLE. */
  int32_t paranoid;        /* kernel.perf_event_paranoid */
  int32_t user_access;     /* what user_access_path holds */
  int32_t nmi_watchdog;    /* kernel.nmi_watchdog */
  int32_t mlock_kb;        /* kernel.perf_event_mlock_kb, for each CPU */
  int32_t max_sample_rate; /* kernel.perf_event_max_sample_rate */
  int32_t can_lock_memory; /* CAP_IPC_LOCK, which waives both limits; never unreadable */
  int64_t memlock_bytes;   /* RLIMIT_MEMLOCK, or -1 for no limit */

  /* On x86-64, tare takes the time from the TSC if it can, and else from the kernel's clock. */
  const char *clock_source; /* the kernel's, such as "tsc" or "kvm-clock", or "" if unreadable */
  const char *clock_cause;  /* on x86-64, why tare cannot use the TSC; else "" */
  int32_t tsc_is_stable;    /* the kernel offers the TSC as a clock source */
};

/* Gathers the facts, and opens a few events on each PMU. Returns 0. */
TARE_API int tare_machine_open(const struct tare_machine **machine);

/* NULL past the end. Core PMUs come first. */
TARE_API const struct tare_pmu *tare_machine_pmu(const struct tare_machine *machine, int index);

/* NULL is allowed. */
TARE_API void tare_machine_close(const struct tare_machine *machine);

#ifdef __cplusplus
}
#endif

#endif
