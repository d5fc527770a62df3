#include "openmp/sites.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_FUNCTION = 512 };

const struct tare_region *inner_barrier, *last_barrier;

static void set_once(const struct tare_region **region, const char *name) {
  const struct tare_region *unset = NULL;
  __atomic_compare_exchange_n(region, &unset, tare_region_handle(name), false, __ATOMIC_ACQ_REL,
                              __ATOMIC_ACQUIRE);
}

/* Before version 17, Clang says nowhere else which function a body came from. */
static const char *function_in(const char *source) {
  const char *after_file = source && *source == ';' ? strchr(source + 1, ';') : NULL;
  return after_file && strncmp(after_file, ";unknown;", 9) != 0 ? after_file + 1 : "";
}

const struct tare_region *site_add(struct object *object, const void *body, const char *source) {
  int saved_errno = errno;
  /* This sets up the starter's marks, for which the team would otherwise wait. */
  tare_region_peek(NULL, NULL, 0, NULL);
  set_once(&inner_barrier, "omp barrier");
  set_once(&last_barrier, "omp barrier at end");
  const char *function = function_in(source);
  size_t length = strcspn(function, ";");
  struct site *site = malloc(sizeof *site);
  char *name = malloc(TARE_MAX_REGION_NAME);
  if (name)
    snprintf(name, TARE_MAX_REGION_NAME, "omp 0x%" PRIxPTR ";%s;%.*s;%s",
             (uintptr_t)body - object->bias, object->build,
             length <= LONGEST_FUNCTION ? (int)length : 0, function,
             object->path ? object->path : "");
  const struct tare_region *region = tare_region_handle(name);
  free(name);
  if (!region) free(site);
  errno = saved_errno;
  if (!site || !region) return region;
  struct site **bucket = site_bucket(object, body);
  *site = (struct site){__atomic_load_n(bucket, __ATOMIC_RELAXED), body, region};
  while (!__atomic_compare_exchange_n(bucket, &site->next, site, true, __ATOMIC_ACQ_REL,
                                      __ATOMIC_RELAXED)) {
  }
  return region;
}
