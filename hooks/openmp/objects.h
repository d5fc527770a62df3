/* The programs and libraries that make OpenMP calls. */
#ifndef TARE_HOOKS_OPENMP_OBJECTS_H
#define TARE_HOOKS_OPENMP_OBJECTS_H

#include <stdint.h>

#include "openmp/runtimes.h"

enum { SITE_BUCKETS = 256, BUILD_SIZE = 132 };

/* Never freed, so threads find one without a lock. */
struct object {
  struct object *next;
  uintptr_t start, size;
  uintptr_t bias;   /* an address less this is as addr2line takes it */
  uint64_t unloads; /* `object_unloads` when it was last seen to be there */
  enum interface interface;
  struct runtime runtime;
  struct site *sites[SITE_BUCKETS];
  char build[BUILD_SIZE]; /* its build id, or SIZE@TIME, or "" */
  char *path;             /* NULL if unknown */
};

extern struct object *objects[INTERFACES] __attribute__((visibility("hidden")));
extern uint64_t object_unloads __attribute__((visibility("hidden")));

/* Asks the dynamic linker. It keeps errno. */
struct object *object_find(const void *address, enum interface interface);

static inline bool object_has(const struct object *object, const void *address) {
  return (uintptr_t)address - object->start < object->size;
}

static inline struct object *object_at(const void *address, enum interface interface) {
  uint64_t unloads = __atomic_load_n(&object_unloads, __ATOMIC_RELAXED);
  struct object *object = __atomic_load_n(&objects[interface], __ATOMIC_ACQUIRE);
  for (; object; object = object->next)
    if (object_has(object, address) &&
        __atomic_load_n(&object->unloads, __ATOMIC_RELAXED) == unloads)
      return object;
  return object_find(address, interface);
}

#endif
