/* The sources of events. Only events of one PMU share a group. */
#ifndef TARE_EVENTS_PMU_H
#define TARE_EVENTS_PMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "events/names.h"
#include "support/slice.h"

enum { PMU_FILE_SIZE = 512 };

#define PMU_TYPE_UNKNOWN UINT32_MAX

enum pmu_kind {
  PMU_CORE,     /* the CPU's own counters, which user mode may be able to read */
  PMU_SOFTWARE, /* kept by the kernel, and never short of counters */
  PMU_OTHER,
  PMU_WALL_CLOCK /* elapsed time, which needs no kernel event */
};

struct pmu {
  const char *name;
  enum pmu_kind kind;
  const char *cpus;       /* where its events open, such as "0-7"; NULL for anywhere */
  bool system_wide;       /* counts on `cpus` whatever the scope, as uncore PMUs do */
  bool one_of_core_types; /* counts a thread only while it runs on `cpus` */
  unsigned core_type;     /* then its place among them */
  unsigned core_types;    /* and their number */
  uint32_t type;          /* for perf_event_attr */
  bool in_sysfs;          /* if not, it stands in for a PMU that this machine lacks */
  bool is_loaded;
  struct pmu_folder *folders; /* what has been listed so far */
  struct pmu_format *formats; /* and read */
};

struct pmu_format {
  struct pmu_format *next;
  struct slice term;
  const char *bits;
};

/* The files in a PMU's "format" or "events" folder. */
struct pmu_folder {
  struct pmu_folder *next;
  const char *name;
  const char **files;
  size_t count;
};

extern const struct pmu pmu_software, pmu_tracepoint, pmu_breakpoint, pmu_wall_clock;

/* Reads the type and CPUs of one of names->pmus. False if they cannot be read. */
bool pmu_load(struct names *names, struct pmu *pmu);

/* Gives the trimmed text of the file `folder`/`file``suffix`, or NULL. */
const char *pmu_read(const struct pmu *pmu, const char *folder, const char *file,
                     const char *suffix, char text[PMU_FILE_SIZE]);

/* The name of every PMU in sysfs, with each family together. False if some are missing. */
bool pmu_list_names(struct names *names, struct pmu_folder *all);

const struct pmu_folder *pmu_list(struct names *names, struct pmu *pmu, const char *folder);

/* The name of a file in the folder, as sysfs spells it, or NULL. */
const char *pmu_find_file(struct names *names, struct pmu *pmu, const char *folder,
                          struct slice name);

/* The bits of a term, such as "config:0-7", or NULL. */
const char *pmu_bits_of(struct names *names, struct pmu *pmu, struct slice term);

/* "uncore_imc" for uncore_imc_3: the name of all the like units together. */
struct slice pmu_family(const struct pmu *pmu);

/* Whether `name` is the PMU's or its family's, or a glob for it. "uncore_" may be left out. */
bool pmu_answers_to(const struct pmu *pmu, struct slice name);

#endif
