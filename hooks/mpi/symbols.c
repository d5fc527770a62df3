#include "mpi/symbols.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

/* The library, opened with RTLD_LOCAL, through which MPI was found. It is never closed. */
static void *local_library;

static void *look_up(void *scope, const char *name) {
  void *found = dlsym(scope, name);
  if (!found) dlerror(); /* or the program would take the error for its own */
  return found;
}

static void *look_up_or_local(void *scope, const char *name) {
  void *found = look_up(scope, name), *local = __atomic_load_n(&local_library, __ATOMIC_ACQUIRE);
  return found || !local ? found : look_up(local, name);
}

void *symbol_next(const char *name) {
  return look_up_or_local(RTLD_NEXT, name);
}

void *symbol_variable(const char *name) {
  return look_up_or_local(RTLD_DEFAULT, name);
}

bool symbol_is_ours(const void *address) {
  Dl_info theirs, ours;
  return dladdr(address, &theirs) && dladdr(&local_library, &ours) &&
         theirs.dli_fbase == ours.dli_fbase;
}

struct nth_object {
  unsigned to_skip;
  char path[PATH_MAX];
};

static int copy_path(struct dl_phdr_info *object, size_t size, void *context) {
  (void)size;
  struct nth_object *nth = context;
  if (nth->to_skip-- > 0) return 0;
  snprintf(nth->path, sizeof nth->path, "%s", object->dlpi_name);
  return 1;
}

/* Each walk fetches one path, since dlopen() inside a walk can deadlock with another thread's. */
void *symbol_search(const char *name) {
  void *found = symbol_next(name);
  struct nth_object nth;
  for (unsigned i = 1; !found; i++) {
    nth.to_skip = i;
    if (!dl_iterate_phdr(copy_path, &nth)) break;
    void *library = dlopen(nth.path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library) {
      dlerror();
      continue;
    }
    void *candidate = look_up(library, name);
    if (candidate && !symbol_is_ours(candidate)) {
      found = candidate;
      __atomic_store_n(&local_library, library, __ATOMIC_RELEASE);
    } else {
      dlclose(library);
    }
  }
  return found;
}
