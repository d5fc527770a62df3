#include "events/tables/sole_core.h"

#include <string.h>

#include "kernel/arch.h"
#include "kernel/pmu_folders.h"
#include "kernel/syscalls.h"

#ifdef ARCH_X86_64
/* A hybrid CPU has cpu_core and cpu_atom in its place. */
const char *sole_core_name(void) {
  char type[16];
  return sys_read_file(HOST_PMU_DIRECTORY "/cpu/type", type, sizeof type) > 0 ? "cpu" : NULL;
}

void sole_core_note(const char *name) {
  (void)name;
}

#else
/* Only a listing gives the name. It is safe to keep: the kernel registers core PMUs as it boots,
 * and a CPU that goes offline or comes online changes only their lists of CPUs. */
static char noted[48];
static bool is_taken, is_written;

const char *sole_core_name(void) {
  return __atomic_load_n(&is_written, __ATOMIC_ACQUIRE) ? noted : NULL;
}

void sole_core_note(const char *name) {
  size_t size = strlen(name) + 1;
  if (size > sizeof noted || __atomic_exchange_n(&is_taken, true, __ATOMIC_RELAXED)) return;
  memcpy(noted, name, size);
  __atomic_store_n(&is_written, true, __ATOMIC_RELEASE);
}
#endif
