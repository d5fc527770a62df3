/* The region around one call. */
#ifndef TARE_HOOKS_MPI_VISIT_H
#define TARE_HOOKS_MPI_VISIT_H

#include <tare/region.h>

#include "mpi/library.h"

/* One exported name. Its first call fills in the last two. */
struct call {
  const char *symbol;
  uint64_t (*bytes)(const word *arguments, bool is_wide); /* NULL if it sends nothing */
  bool is_wide;
  void *next;
  const struct tare_region *region; /* NULL if the MPI is unknown */
};

struct visitor {
  struct call *entering;
  const struct tare_region *open;
  int *error_number; /* &errno, which would take a call to get */
};

extern _Thread_local struct visitor visitor
    __attribute__((visibility("hidden"), tls_model("initial-exec")));

/* Readies the call and the thread, and returns the call's region. */
const struct tare_region *visit_prepare(struct call *call);

/* Afterwards `next` is set. Returns false if the call is not measured: the MPI is unknown, or the
 * thread is inside another call. */
static inline __attribute__((always_inline)) bool visit_begin(struct call *call) {
  const struct tare_region *region = __atomic_load_n(&call->region, __ATOMIC_ACQUIRE);
  if (__builtin_expect(!region || !visitor.error_number, 0) && !(region = visit_prepare(call)))
    return false;
  if (__builtin_expect(visitor.open != NULL, 0)) return false;
  visitor.open = region;
  int *error_number = visitor.error_number, saved = *error_number;
  tare_region_enter(region);
  *error_number = saved;
  return true;
}

/* Closes the thread's region, and then sets errno to `error_number`. */
static inline __attribute__((always_inline)) void visit_end(uint64_t bytes, int error_number) {
  if (bytes) tare_region_add_bytes(bytes);
  tare_region_leave(visitor.open);
  visitor.open = NULL;
  *visitor.error_number = error_number;
}

#endif
