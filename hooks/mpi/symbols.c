#include "mpi/symbols.h"

#include <dlfcn.h>
#include <stdlib.h>

#include "loaded_objects.h"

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

void *symbol_search(const char *name) {
  void *found = symbol_next(name);
  char *path;
  for (size_t i = 1; !found && loaded_object_path(i, &path); i++) {
    void *library = path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    free(path);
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
