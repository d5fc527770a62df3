/* The region around one call. */
#ifndef TARE_HOOKS_MPI_CALL_REGION_H
#define TARE_HOOKS_MPI_CALL_REGION_H

#include <tare/region.h>

#include "mpi/library.h"

/* One exported name. Its first call fills in the last two. */
struct call {
  const char *symbol;
  uint64_t (*bytes)(const word *arguments); /* NULL if it sends nothing */
  void *next;
  const struct tare_region *region; /* NULL if the MPI is unknown */
};

struct calling_thread {
  struct call *entering;
  /* &errno, which would take a call to get. NULL before the thread's first call, and inside one. */
  int *idle_errno;
  bool has_called;
};

extern _Thread_local struct calling_thread this_thread
    __attribute__((visibility("hidden"), tls_model("initial-exec")));

/* Readies the call and the thread. Returns whether the call is to be measured. */
bool call_region_prepare(struct call *call);

struct call_region {
  const struct call *call;
  int *error_number; /* NULL unless the call's region is open */
};

/* Afterwards `next` is set. No region opens if the MPI is unknown, or inside another call. */
static inline __attribute__((always_inline)) struct call_region call_region_begin(
    struct call *call) {
  const struct tare_region *region;
  int *error_number;
  while (__builtin_expect(!(region = __atomic_load_n(&call->region, __ATOMIC_ACQUIRE)) ||
                              !(error_number = this_thread.idle_errno),
                          0))
    if (!call_region_prepare(call)) return (struct call_region){call, NULL};
  int saved = *error_number;
  this_thread.idle_errno = NULL;
  tare_region_enter(region);
  *error_number = saved;
  return (struct call_region){call, error_number};
}

/* Closes the region, and then sets errno to `error_number`. */
static inline __attribute__((always_inline)) void call_region_end(struct call_region *measured,
                                                                  uint64_t bytes,
                                                                  int error_number) {
  if (bytes) tare_region_add_bytes(bytes);
  tare_region_leave(__atomic_load_n(&measured->call->region, __ATOMIC_RELAXED));
  *measured->error_number = error_number;
  this_thread.idle_errno = measured->error_number;
  measured->error_number = NULL;
}

#endif
