#include "events/pmu.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>

#include "events/names.h"
#include "events/sole_core.h"
#include "events/tables/cpu_choice.h"
#include "kernel/host.h"
#include "kernel/syscalls.h"
#include "support/text.h"

enum { CPU_LIST_SIZE = 4096 };

const struct pmu pmu_software = {
    .name = "software", .kind = PMU_SOFTWARE, .type = PERF_TYPE_SOFTWARE};
const struct pmu pmu_tracepoint = {
    .name = "tracepoint", .kind = PMU_OTHER, .type = PERF_TYPE_TRACEPOINT};
const struct pmu pmu_breakpoint = {
    .name = "breakpoint", .kind = PMU_OTHER, .type = PERF_TYPE_BREAKPOINT};
const struct pmu pmu_wall_clock = {
    .name = "clock", .kind = PMU_WALL_CLOCK, .type = PMU_TYPE_UNKNOWN};

static const char *read_text(const char *pmu, const char *file, char *text, size_t size) {
  char path[PMU_FILE_SIZE * 2];
  TEXT_JOIN(path, HOST_PMU_DIRECTORY, "/", pmu, "/", file);
  return sys_read_file(path, text, size) < 0 ? NULL : text_trim(text);
}

const char *pmu_read(const struct pmu *pmu, const char *folder, const char *file,
                     const char *suffix, char text[PMU_FILE_SIZE]) {
  char path[PMU_FILE_SIZE];
  TEXT_JOIN(path, folder, *folder ? "/" : "", file, suffix);
  return pmu->in_sysfs ? read_text(pmu->name, path, text, PMU_FILE_SIZE) : NULL;
}

bool pmu_load(struct names *names, struct pmu *pmu) {
  if (pmu->is_loaded) return true;
  char buffer[CPU_LIST_SIZE];
  const char *text = read_text(pmu->name, "type", buffer, sizeof buffer);
  if (!text) return false;
  pmu->type = (uint32_t)strtoul(text, NULL, 10);
  text = read_text(pmu->name, pmu->kind == PMU_CORE ? "cpus" : "cpumask", buffer, sizeof buffer);
  if (text) pmu->cpus = arena_copy(&names->arena, text, strlen(text));
  pmu->system_wide = text && pmu->kind != PMU_CORE;
  return pmu->is_loaded = true;
}

struct listing {
  struct arena *arena;
  struct pmu_folder *folder;
};

/* Alphabetical, which keeps a family together, but with cpu_core before cpu_atom. */
static bool comes_before(const char *a, const char *b) {
  return strcmp(b, "cpu_core") != 0 && (strcmp(a, "cpu_core") == 0 || strcmp(a, b) < 0);
}

static int add_file(const char *name, void *context) {
  struct listing *listing = context;
  struct pmu_folder *folder = listing->folder;
  const char **files = arena_grow(listing->arena, folder->files, folder->count, sizeof *files);
  if (!files) return 1;
  folder->files = files;
  size_t place = folder->count++;
  for (; place && comes_before(name, files[place - 1]); place--) files[place] = files[place - 1];
  files[place] = arena_copy(listing->arena, name, strlen(name));
  return 0;
}

/* Returns whether that is all of them. */
static bool list_files(struct arena *arena, const char *path, struct pmu_folder *folder) {
  int result = sys_list_directory(path, add_file, &(struct listing){arena, folder});
  /* A folder that could not be read must not pass for an empty one. */
  if (result == -ENOMEM) arena->exhausted = true;
  return result == 0 && !arena->exhausted;
}

const struct pmu_folder *pmu_list(struct names *names, struct pmu *pmu, const char *folder) {
  static const struct pmu_folder empty;
  for (const struct pmu_folder *known = pmu->folders; known; known = known->next)
    if (strcmp(known->name, folder) == 0) return known;
  struct pmu_folder *listed = pmu->in_sysfs ? arena_take(&names->arena, sizeof *listed) : NULL;
  if (!listed) return &empty;
  *listed = (struct pmu_folder){.next = pmu->folders, .name = folder};
  char path[PMU_FILE_SIZE];
  TEXT_JOIN(path, HOST_PMU_DIRECTORY, "/", pmu->name, "/", folder);
  list_files(&names->arena, path, listed);
  return pmu->folders = listed;
}

const char *pmu_find_file(struct names *names, struct pmu *pmu, const char *folder,
                          struct span name) {
  const struct pmu_folder *listed = pmu_list(names, pmu, folder);
  for (size_t i = 0; i < listed->count; i++)
    if (!strchr(listed->files[i], '.') && span_spells(span_of(listed->files[i]), name, "-_"))
      return listed->files[i];
  return NULL;
}

const char *pmu_bits_of(struct names *names, struct pmu *pmu, struct span term) {
  for (const struct pmu_format *known = pmu->formats; known; known = known->next)
    if (span_equals(known->term, term)) return known->bits;
  char buffer[PMU_FILE_SIZE];
  const char *file = pmu_find_file(names, pmu, "format", term);
  const char *bits = file ? pmu_read(pmu, "format", file, "", buffer) : NULL;
  struct pmu_format *format = bits ? arena_take(&names->arena, sizeof *format) : NULL;
  if (!format) return NULL;
  *format = (struct pmu_format){pmu->formats, span_of(file),
                                arena_copy(&names->arena, bits, strlen(bits))};
  return (pmu->formats = format)->bits;
}

/* Some drivers number their units by address, in hexadecimal. But amd_df is a whole name, and so is
 * armv8_cortex_a53. */
static bool is_unit_number(const struct pmu *pmu, const char *text) {
  uint64_t number;
  return span_to_integer(span_of(text), pmu->kind == PMU_CORE ? 10 : 16, &number) &&
         strpbrk(text, "0123456789");
}

struct span pmu_family(const struct pmu *pmu) {
  const char *last = strrchr(pmu->name, '_');
  bool numbered = !pmu->one_of_core_types && last && is_unit_number(pmu, last + 1);
  return numbered ? span_between(pmu->name, last) : span_of(pmu->name);
}

bool pmu_answers_to(const struct pmu *pmu, struct span name) {
  struct span own = span_of(pmu->name), family = pmu_family(pmu);
  if (span_matches(own, name) || span_matches(family, name)) return true;
  return span_skip(&own, "uncore_") && span_skip(&family, "uncore_") &&
         (span_matches(own, name) || span_matches(family, name));
}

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
  if (host_names_core_pmu(span_of(name))) pmu->kind = PMU_CORE;
  return pmu;
}

/* Fills in names->pmus, and returns whether it has them all. */
static bool list_pmus(struct names *names) {
  struct pmu_folder all = {0};
  bool is_whole = list_files(&names->arena, HOST_PMU_DIRECTORY, &all);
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
