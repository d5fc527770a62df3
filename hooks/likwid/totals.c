#include "likwid/totals.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <tare/region_file.h>
#include <unistd.h>

#include "labels/labels.h"

/* Each thread has a list. */
struct left_out {
  struct left_out *next;
  const struct tare_region *region;
  pid_t process; /* a forked child starts from zero */
  struct totals totals;
};

static pthread_key_t list_key;
static bool has_key;

static void free_list(void *first) {
  for (struct left_out *entry = first, *next; entry; entry = next) {
    next = entry->next;
    free(entry);
  }
}

static void create_key(void) {
  has_key = pthread_key_create(&list_key, free_list) == 0;
}

/* NULL if memory ran out. */
static struct totals *left_out_of(const struct tare_region *region) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_key);
  if (!has_key) return NULL;
  pid_t process = getpid();
  struct left_out *first = pthread_getspecific(list_key), *entry;
  for (entry = first; entry; entry = entry->next)
    if (entry->region == region && entry->process == process) return &entry->totals;
  entry = malloc(sizeof *entry);
  if (!entry || pthread_setspecific(list_key, entry) != 0) {
    free(entry);
    return NULL;
  }
  *entry = (struct left_out){first, region, process, {0, 0}};
  return &entry->totals;
}

void totals_leave_out(const struct tare_region *region, struct totals part) {
  struct totals *left_out = left_out_of(region);
  if (!left_out) return;
  left_out->calls += part.calls;
  left_out->ns += part.ns;
}

static bool is_named(const struct tare_region_path *path, const char *tag, size_t length) {
  return strlen(path->name) == length && memcmp(path->name, tag, length) == 0;
}

static bool is_inside_namesake(const struct tare_region_file *file,
                               const struct tare_region_path *path) {
  const struct tare_region_path *outer = path;
  while (outer->parent >= 0) {
    outer = tare_region_file_path(file, (size_t)outer->parent);
    if (outer->calls && strcmp(outer->name, path->name) == 0) return true;
  }
  return false;
}

static struct totals saved_totals(const struct tare_region_file *file, const char *tag,
                                  size_t length) {
  struct totals totals = {0, 0};
  long id = syscall(SYS_gettid);
  const struct tare_region_path *path;
  for (size_t p = 0; (path = tare_region_file_path(file, p)); p++) {
    const struct tare_region_thread *thread = tare_region_file_thread(file, path->thread);
    if (thread->id != id || thread->ended || !is_named(path, tag, length)) continue;
    totals.calls += (int64_t)path->calls;
    if (!is_inside_namesake(file, path)) totals.ns += tare_region_file_value(file, p, 0)->net;
  }
  return totals;
}

struct totals totals_of(const char *tag, size_t length) {
  const struct totals *left_out = left_out_of(label_region(tag, length));
  const char *name = tare_region_output_file();
  struct tare_region_file *file;
  if (!left_out || !name || tare_region_file_open(&file, name) < 0) return (struct totals){0, 0};
  struct totals totals = saved_totals(file, tag, length);
  tare_region_file_close(file);
  if (totals.calls <= left_out->calls) return (struct totals){0, 0};
  return (struct totals){totals.calls - left_out->calls,
                         totals.ns > left_out->ns ? totals.ns - left_out->ns : 0};
}
