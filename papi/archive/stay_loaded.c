/* Only in libpapi.a. Handlers for forks, signals and threads' ends outlive a dlclose(), so a shared
 * library that holds the archive must stay loaded. -lpapi cannot ask the linker for that. */
#include <dlfcn.h>
#include <link.h>

static int take_name_if_ours(struct dl_phdr_info *object, size_t size, void *name) {
  (void)size;
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
    ElfW(Addr) offset = (ElfW(Addr))take_name_if_ours - object->dlpi_addr - segment->p_vaddr;
    if (segment->p_type != PT_LOAD || offset >= segment->p_memsz) continue;
    *(const char **)name = object->dlpi_name;
    return 1;
  }
  return 0;
}

__attribute__((constructor)) static void stay_loaded(void) {
  const char *name = ""; /* as the program's is */
  dl_iterate_phdr(take_name_if_ours, (void *)&name);
  if (*name) dlopen(name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}
