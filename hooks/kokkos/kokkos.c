/* Kokkos's tools interface. Kokkos loads this library, and looks these functions up by name. */
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "labels/labels.h"

#define EXPORTED __attribute__((visibility("default")))

enum { NO_REGION = 1 }; /* an id that is no handle's address, nor NULL */

struct space {
  char name[64];
};

/* A pop does not say what it ends. Past the limit the library drops regions, whatever their name.
 */
static _Thread_local struct pushed {
  size_t count;
  const struct tare_region *regions[TARE_MAX_REGION_DEPTH];
} pushed;

static const struct tare_region *begin(const char *name) {
  const struct tare_region *region = name ? label_region(name, strlen(name)) : NULL;
  tare_region_enter(region);
  return region;
}

/* Kokkos gives back the id that the tool chose. */
#define KERNEL(kind)                                                                             \
  EXPORTED void kokkosp_begin_parallel_##kind(const char *name, uint32_t device, uint64_t *id) { \
    (void)device;                                                                                \
    *id = (uintptr_t)begin(name);                                                                \
  }                                                                                              \
  EXPORTED void kokkosp_end_parallel_##kind(uint64_t id) {                                       \
    tare_region_leave((const struct tare_region *)(uintptr_t)id);                                \
  }
KERNEL(for)
KERNEL(reduce)
KERNEL(scan)

EXPORTED void kokkosp_push_profile_region(const char *name) {
  struct pushed *stack = &pushed;
  size_t depth = stack->count++;
  const struct tare_region *region = begin(name);
  if (depth < TARE_MAX_REGION_DEPTH) stack->regions[depth] = region;
}

EXPORTED void kokkosp_pop_profile_region(void) {
  struct pushed *stack = &pushed;
  if (stack->count == 0) return;
  size_t depth = --stack->count;
  tare_region_leave(depth < TARE_MAX_REGION_DEPTH ? stack->regions[depth] : NULL);
}

static _Thread_local const struct tare_region *deep_copy;

EXPORTED void kokkosp_begin_deep_copy(struct space to_space, const char *to_name, const void *to,
                                      struct space from_space, const char *from_name,
                                      const void *from, uint64_t bytes) {
  (void)to_space, (void)to_name, (void)to, (void)from_space, (void)from_name, (void)from;
  deep_copy = begin("Kokkos::deep_copy");
  tare_region_add_bytes(bytes);
}

EXPORTED void kokkosp_end_deep_copy(void) {
  tare_region_leave(deep_copy);
}

/* Kokkos fences around each kernel when a tool is loaded. Those are not the program's fences. */
EXPORTED void kokkosp_begin_fence(const char *name, uint32_t device, uint64_t *id) {
  (void)device;
  static const char for_tools[] = "Kokkos::Tools::";
  bool is_for_tools = name && strncmp(name, for_tools, sizeof for_tools - 1) == 0;
  *id = is_for_tools ? NO_REGION : (uintptr_t)begin("Kokkos::fence");
}

EXPORTED void kokkosp_end_fence(uint64_t id) {
  if (id != NO_REGION) tare_region_leave((const struct tare_region *)(uintptr_t)id);
}
