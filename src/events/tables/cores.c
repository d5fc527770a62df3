#include "events/tables/cores.h"

#include <linux/perf_event.h>

#include "events/tables/cpu_choice.h"
#include "events/tables/sole_core.h"
#include "kernel/pmu_folders.h"

static void add_core(struct names *names, struct pmu *pmu) {
  pmu->kind = PMU_CORE;
  if (names->core_count < MAX_CORE_TYPES) names->cores[names->core_count++] = pmu;
}

static void add_stand_in(struct names *names, const char *name) {
  struct pmu *pmu = arena_take(&names->arena, sizeof *pmu);
  if (!pmu) return;
  /* The kernel numbers further core types as it boots. Any number that is not taken will do. */
  uint32_t type = names->core_count ? PERF_TYPE_MAX + names->core_count : PERF_TYPE_RAW;
  *pmu = (struct pmu){.name = name, .type = type, .is_loaded = true};
  add_core(names, pmu);
}

static struct pmu *new_in_sysfs(struct names *names, const char *name) {
  struct pmu *pmu = arena_take(&names->arena, sizeof *pmu);
  if (!pmu) return NULL;
  *pmu = (struct pmu){.name = name, .kind = PMU_OTHER, .in_sysfs = true};
  if (strcmp(name, pmu_software.name) == 0) pmu->kind = PMU_SOFTWARE;
  if (host_names_core_pmu(slice_of(name))) pmu->kind = PMU_CORE;
  return pmu;
}

/* Fills in names->pmus, and returns whether it has them all. */
static bool list_pmus(struct names *names) {
  struct pmu_folder all = {0};
  bool is_whole = pmu_list_names(names, &all);
  struct pmu *known = names->core_count && names->cores[0]->in_sysfs ? names->cores[0] : NULL;
  names->pmu_count = 0; /* an earlier search may have run out of memory */
  names->pmus = arena_take(&names->arena, all.count * sizeof(struct pmu *));
  for (size_t i = 0; i < all.count && names->pmus; i++) {
    bool is_known = known && strcmp(known->name, all.files[i]) == 0;
    struct pmu *pmu = is_known ? known : new_in_sysfs(names, all.files[i]);
    if (pmu) names->pmus[names->pmu_count++] = pmu;
  }
  return is_whole && !names->arena.exhausted;
}

static void find_in_sysfs(struct names *names) {
  const char *sole = sole_core_name();
  struct pmu *core = sole ? new_in_sysfs(names, sole) : NULL;
  if (core) {
    add_core(names, core);
    return;
  }
  bool is_whole = list_pmus(names);
  for (size_t i = 0; i < names->pmu_count; i++)
    if (names->pmus[i]->kind == PMU_CORE) add_core(names, names->pmus[i]);
  if (is_whole && names->core_count == 1) sole_core_note(names->cores[0]->name);
  if (names->core_count < 2) return;
  unsigned online = 0; /* a type whose cores are all offline counts nothing */
  for (unsigned i = 0; i < names->core_count; i++) {
    struct pmu *pmu = names->cores[i];
    if (pmu_load(names, pmu) && pmu->cpus && *pmu->cpus) names->cores[online++] = pmu;
  }
  names->core_count = online ? online : 1;
  names->is_hybrid = online > 0;
}

bool pmus_find_cores(struct names *names) {
  if (names->core_count) return true;
  if (names->absent_cpu) {
    const char *types[MAX_CORE_TYPES];
    unsigned count = cpu_core_types(names, types);
    for (unsigned i = 0; i < count; i++) add_stand_in(names, types[i]);
    names->is_hybrid = count > 1;
  } else {
    find_in_sysfs(names);
  }
  if (!names->core_count) add_stand_in(names, "cpu");
  for (unsigned i = 0; i < names->core_count; i++) {
    names->cores[i]->one_of_core_types = names->core_count > 1;
    names->cores[i]->core_type = i;
    names->cores[i]->core_types = names->core_count;
  }
  return names->core_count > 0;
}

bool pmus_find_all(struct names *names) {
  if (!pmus_find_cores(names)) return false;
  if (!names->pmus && !names->absent_cpu) list_pmus(names);
  return true;
}
