#include "mpi/call_region.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "mpi/symbols.h"

_Thread_local struct calling_thread this_thread __attribute__((tls_model("initial-exec")));

static int fail_for_lack_of_mpi(void) {
  enum { ANY_ERROR = 15 };
  return ANY_ERROR;
}

static void warn_of_missing(const char *symbol) {
  char message[200];
  snprintf(message, sizeof message,
           "%s fails, as no library but the hook has it. Run this program without --auto mpi.",
           symbol);
  tare_warn(message);
}

/* MPI_Send, PMPI_Send and MPIX_Send are one region. */
static const struct tare_region *region_for(const char *symbol) {
  char name[64];
  snprintf(name, sizeof name, "MPI%s", strchr(symbol, '_'));
  return tare_region_handle(name);
}

/* Threads that race here store the same values. A missing call is sought again each time, as MPI
 * may have been opened since. */
static void resolve(struct call *call) {
  int saved_errno = errno;
  void *next = __atomic_load_n(&call->next, __ATOMIC_ACQUIRE);
  if (!next || next == (void *)fail_for_lack_of_mpi) next = symbol_search(call->symbol);
  if (!next) warn_of_missing(call->symbol);
  const struct tare_region *region = next && library_is_known() ? region_for(call->symbol) : NULL;
  __atomic_store_n(&call->next, next ? next : (void *)fail_for_lack_of_mpi, __ATOMIC_RELEASE);
  __atomic_store_n(&call->region, region, __ATOMIC_RELEASE);
  errno = saved_errno;
}

bool call_region_prepare(struct call *call) {
  if (!this_thread.has_called) this_thread.idle_errno = &errno;
  this_thread.has_called = true;
  if (!__atomic_load_n(&call->region, __ATOMIC_ACQUIRE)) resolve(call);
  return __atomic_load_n(&call->region, __ATOMIC_ACQUIRE) && this_thread.idle_errno;
}
