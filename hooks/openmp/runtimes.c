#include "openmp/runtimes.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <tare/region.h>
#include <unistd.h>

#include "loaded_objects.h"

int close_library(void *handle) {
  return ((int (*)(void *))dlsym(RTLD_NEXT, "dlclose"))(handle);
}

static bool has_interface(void *scope, enum interface interface) {
  const void *barrier =
      dlsym(scope, interface == INTERFACE_GCC ? "GOMP_barrier" : "__kmpc_barrier");
  return barrier && !is_in_hook(barrier);
}

/* A handle for a library that is loaded, if it or one that it needs has the interface. */
static void *open_scope(const char *file, enum interface interface) {
  void *scope = file && *file ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!scope || has_interface(scope, interface)) return scope;
  close_library(scope);
  return NULL;
}

static uintptr_t dynamic_value(const struct dl_phdr_info *object, int tag) {
  for (unsigned i = 0; i < object->dlpi_phnum; i++) {
    if (object->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
    const ElfW(Dyn) *entry = (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
    for (; entry->d_tag != DT_NULL; entry++)
      if (entry->d_tag == tag) return entry->d_un.d_val;
  }
  return 0;
}

/* Only some dynamic linkers relocate these. */
static const void *dynamic_table(const struct dl_phdr_info *object, int tag) {
  uintptr_t address = dynamic_value(object, tag);
  return (const void *)(address && address < object->dlpi_addr ? address + object->dlpi_addr
                                                               : address);
}

static bool starts_with(const char *text, const char *start) {
  return strncmp(text, start, strlen(start)) == 0;
}

static bool belongs_to(const char *symbol, enum interface interface) {
  if (interface == INTERFACE_LLVM) return starts_with(symbol, "__kmpc_");
  return starts_with(symbol, "GOMP_") || starts_with(symbol, "omp_get_");
}

/* Where the caller's other OpenMP calls go, by one of its tables of relocations. */
static void *bound_scope(const struct dl_phdr_info *caller, enum interface interface, int table_tag,
                         int size_tag) {
  const ElfW(Rela) *table = dynamic_table(caller, table_tag);
  const ElfW(Sym) *symbols = dynamic_table(caller, DT_SYMTAB);
  const char *strings = dynamic_table(caller, DT_STRTAB);
  size_t count = table && symbols && strings ? dynamic_value(caller, size_tag) / sizeof *table : 0;
  for (size_t i = 0; i < count; i++) {
    if (!belongs_to(strings + symbols[ELF64_R_SYM(table[i].r_info)].st_name, interface)) continue;
    const void *target =
        __atomic_load_n((void **)(caller->dlpi_addr + table[i].r_offset), __ATOMIC_RELAXED);
    Dl_info place;
    struct link_map *owner;
    if (is_in_hook(target) || !dladdr1(target, &place, (void **)&owner, RTLD_DL_LINKMAP)) continue;
    if (owner->l_addr == caller->dlpi_addr) continue; /* a lazy call that was not made yet */
    void *scope = open_scope(owner->l_name, interface);
    if (scope) return scope;
  }
  return NULL;
}

static void *any_scope(enum interface interface) {
  void *scope = NULL;
  char *path;
  for (size_t n = 0; !scope && loaded_object_path(n, &path); n++) {
    scope = open_scope(path, interface);
    free(path);
  }
  return scope;
}

/* Calls that are bound come first, as the global scope may have gained a runtime since. The rest
 * is the dynamic linker's order. */
static void *scope_of(const struct dl_phdr_info *caller, enum interface interface) {
  void *scope = bound_scope(caller, interface, DT_JMPREL, DT_PLTRELSZ);
  if (!scope) scope = bound_scope(caller, interface, DT_RELA, DT_RELASZ);
  if (!scope && has_interface(RTLD_NEXT, interface)) return RTLD_NEXT;
  if (!scope) scope = open_scope(caller->dlpi_name, interface);
  if (!scope) scope = any_scope(interface);
  return scope ? scope : RTLD_NEXT;
}

static void missing_call(void) {
  tare_warn("the program makes an OpenMP call that no runtime in it has. Link it with -fopenmp.");
  _exit(127);
}

static int never_cancels(void) {
  return 0;
}

void runtime_find(struct runtime *runtime, const struct dl_phdr_info *caller,
                  enum interface interface) {
  void *scope = scope_of(caller, interface), *call;
#define X(name)               \
  call = dlsym(scope, #name); \
  runtime->real_##name = call && !is_in_hook(call) ? (void (*)(void))call : missing_call;
  RUNTIME_CALLS(X)
#undef X
  if (runtime->real_omp_get_cancellation == missing_call)
    runtime->real_omp_get_cancellation = (void (*)(void))never_cancels;
  if (scope != RTLD_NEXT) close_library(scope);
  dlerror(); /* or the program would find the hook's */
}
