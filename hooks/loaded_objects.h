/* The paths of the program and its libraries, one at a time. Callers pass each to dlopen(), which
 * can deadlock with another thread if it is called inside dl_iterate_phdr(). */
#ifndef TARE_HOOKS_LOADED_OBJECTS_H
#define TARE_HOOKS_LOADED_OBJECTS_H

#include <link.h>
#include <stdbool.h>
#include <string.h>

struct nth_object {
  size_t to_skip;
  char **path;
};

static inline int copy_nth_path(struct dl_phdr_info *object, size_t size, void *context) {
  (void)size;
  struct nth_object *nth = context;
  if (nth->to_skip-- > 0) return 0;
  *nth->path = strdup(object->dlpi_name);
  return 1;
}

/* Gives a copy for free(), or NULL if memory ran out. Object 0 is the program, whose path is "".
 * Returns false past the last object. */
static inline bool loaded_object_path(size_t index, char **path) {
  return dl_iterate_phdr(copy_nth_path, &(struct nth_object){index, path});
}

#endif
