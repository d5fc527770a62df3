#include "kernel/fixed_files.h"

#include <stdlib.h>

#include "kernel/pmu_folders.h"

/* Records are only ever added, and without a lock, which a fork could leave taken. */
struct kept_file {
  const struct kept_file *next;
  struct slice path, contents;
  char texts[];
};

static const struct kept_file *newest;

bool file_is_fixed(const char *path) {
  static const char directory[] = HOST_PMU_DIRECTORY "/";
  if (strncmp(path, directory, sizeof directory - 1) != 0) return false;
  struct slice rest = slice_of(path + sizeof directory - 1);
  if (!host_names_core_pmu(slice_take(&rest, '/'))) return false;
  struct slice file = slice_take(&rest, '/');
  return slice_is(file, "type") || slice_is(file, "format") || slice_is(file, "events");
}

struct slice fixed_file_find(const char *path) {
  size_t length = strlen(path);
  for (const struct kept_file *record = __atomic_load_n(&newest, __ATOMIC_ACQUIRE); record;
       record = record->next)
    if (record->path.length == length && memcmp(record->path.text, path, length) == 0)
      return record->contents;
  return (struct slice){0};
}

static struct slice copy_to(char *place, struct slice slice) {
  return (struct slice){memcpy(place, slice.text, slice.length), slice.length};
}

void fixed_file_keep(const char *path, struct slice contents) {
  struct slice name = slice_of(path);
  struct kept_file *record = malloc(sizeof *record + name.length + contents.length);
  if (!record) return;
  record->path = copy_to(record->texts, name);
  record->contents = copy_to(record->texts + name.length, contents);
  record->next = __atomic_load_n(&newest, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(&newest, &record->next, record, false, __ATOMIC_RELEASE,
                                      __ATOMIC_RELAXED))
    continue;
}
