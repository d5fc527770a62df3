/* A parallel region is known by the function that the compiler made of its body. Its name holds
 * only where that is, and `tare report` finds the line; see docs/formats.md. */
#ifndef TARE_HOOKS_OPENMP_SITES_H
#define TARE_HOOKS_OPENMP_SITES_H

#include <tare/region.h>

#include "openmp/objects.h"

struct site {
  struct site *next;
  const void *body;
  const struct tare_region *region;
};

static inline struct site **site_bucket(struct object *object, const void *body) {
  return &object->sites[(uintptr_t)body / 16 % SITE_BUCKETS];
}

/* The barriers' regions. The first site_add() sets them, so they are there before any team. */
extern const struct tare_region *inner_barrier __attribute__((visibility("hidden")));
extern const struct tare_region *last_barrier __attribute__((visibility("hidden")));

const struct tare_region *site_add(struct object *object, const void *body, const char *source);

/* `source` is LLVM's ";FILE;FUNCTION;LINE;COLUMN;;", or NULL. Gives NULL if memory ran out. */
static inline const struct tare_region *site_region(struct object *object, const void *body,
                                                    const char *source) {
  const struct site *site = __atomic_load_n(site_bucket(object, body), __ATOMIC_ACQUIRE);
  while (site && site->body != body) site = site->next;
  return site ? site->region : site_add(object, body, source);
}

#endif
