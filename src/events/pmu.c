#include "events/pmu.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>

#include "kernel/pmu_folders.h"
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

bool pmu_list_names(struct names *names, struct pmu_folder *all) {
  return list_files(&names->arena, HOST_PMU_DIRECTORY, all);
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
                          struct slice name) {
  const struct pmu_folder *listed = pmu_list(names, pmu, folder);
  for (size_t i = 0; i < listed->count; i++)
    if (!strchr(listed->files[i], '.') && slice_spells(slice_of(listed->files[i]), name, "-_"))
      return listed->files[i];
  return NULL;
}

const char *pmu_bits_of(struct names *names, struct pmu *pmu, struct slice term) {
  for (const struct pmu_format *known = pmu->formats; known; known = known->next)
    if (slice_equals(known->term, term)) return known->bits;
  char buffer[PMU_FILE_SIZE];
  const char *file = pmu_find_file(names, pmu, "format", term);
  const char *bits = file ? pmu_read(pmu, "format", file, "", buffer) : NULL;
  struct pmu_format *format = bits ? arena_take(&names->arena, sizeof *format) : NULL;
  if (!format) return NULL;
  *format = (struct pmu_format){pmu->formats, slice_of(file),
                                arena_copy(&names->arena, bits, strlen(bits))};
  return (pmu->formats = format)->bits;
}

/* Some drivers number their units by address, in hexadecimal. But amd_df is a whole name, and so is
 * armv8_cortex_a53. */
static bool is_unit_number(const struct pmu *pmu, const char *text) {
  uint64_t number;
  return slice_to_integer(slice_of(text), pmu->kind == PMU_CORE ? 10 : 16, &number) &&
         strpbrk(text, "0123456789");
}

struct slice pmu_family(const struct pmu *pmu) {
  const char *last = strrchr(pmu->name, '_');
  bool numbered = !pmu->one_of_core_types && last && is_unit_number(pmu, last + 1);
  return numbered ? slice_between(pmu->name, last) : slice_of(pmu->name);
}

bool pmu_answers_to(const struct pmu *pmu, struct slice name) {
  struct slice own = slice_of(pmu->name), family = pmu_family(pmu);
  if (slice_matches(own, name) || slice_matches(family, name)) return true;
  return slice_skip(&own, "uncore_") && slice_skip(&family, "uncore_") &&
         (slice_matches(own, name) || slice_matches(family, name));
}
