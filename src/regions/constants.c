#include "regions/constants.h"

#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

enum { USUAL_OBJECTS = 12 };

/* The program, or a library. */
struct object {
  struct extent constants;
  const char *file;          /* without its folder */
  const ElfW(Dyn) * entries; /* NULL if it has no dynamic section, or that has no strings */
  const char *strings;
};

/* A small program needs no heap for these, and no page beyond the library's other variables. */
static struct object usual[USUAL_OBJECTS], *lasting = usual;
static size_t lasting_count, capacity = USUAL_OBJECTS;

static bool make_room(void) {
  if (lasting_count < capacity) return true;
  struct object *larger = calloc(2 * capacity, sizeof *larger);
  if (!larger) return false;
  memcpy(larger, lasting, capacity * sizeof *larger);
  if (lasting != usual) free(lasting);
  lasting = larger;
  capacity *= 2;
  return true;
}

static bool is_loaded(const struct dl_phdr_info *info, uintptr_t address) {
  for (unsigned i = 0; i < info->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD &&
        address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
      return true;
  }
  return false;
}

static struct extent read_only_start(const struct dl_phdr_info *info) {
  struct extent extent = {0};
  for (unsigned i = 0; i < info->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD) continue;
    if (segment->p_flags & PF_W) break;
    uintptr_t start = info->dlpi_addr + segment->p_vaddr;
    if (!extent.start) extent.start = start;
    extent.size = start + segment->p_memsz - extent.start;
  }
  return extent;
}

static const char *without_folder(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static struct object object_of(const struct dl_phdr_info *info) {
  struct object object = {read_only_start(info), .file = without_folder(info->dlpi_name)};
  for (unsigned i = 0; i < info->dlpi_phnum; i++) {
    if (info->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
    const ElfW(Dyn) *entries = (const void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
    for (const ElfW(Dyn) *entry = entries; entry->d_tag != DT_NULL; entry++) {
      if (entry->d_tag != DT_STRTAB) continue;
      /* Only some dynamic linkers relocate this, and none does the vDSO's. */
      uintptr_t strings = entry->d_un.d_ptr;
      if (!is_loaded(info, strings)) strings += info->dlpi_addr;
      if (!is_loaded(info, strings)) continue;
      object.entries = entries;
      object.strings = (const char *)strings;
    }
  }
  return object;
}

static bool names(const struct object *object, int tag, const char *file) {
  for (const ElfW(Dyn) *entry = object->entries; entry && entry->d_tag != DT_NULL; entry++) {
    if (entry->d_tag == tag &&
        strcmp(without_folder(object->strings + entry->d_un.d_val), file) == 0)
      return true;
  }
  return false;
}

/* Whether a lasting object needs a file of this name, and no other has met that need. */
static bool is_awaited(const char *file) {
  bool needed = false;
  for (const struct object *object = lasting; object < lasting + lasting_count; object++) {
    if (strcmp(object->file, file) == 0 || names(object, DT_SONAME, file)) return false;
    needed = needed || names(object, DT_NEEDED, file);
  }
  return needed;
}

/* Objects come in the order of loading, so whatever dlopen() added is last. Those up to the dynamic
 * linker itself came at the start. After it, the first that nothing needs ends the search. */
static int add_if_lasting(struct dl_phdr_info *info, size_t size, void *context) {
  (void)size;
  uintptr_t *linker_ahead = context;
  struct object object = object_of(info);
  /* In a namespace of dlmopen(), the first is not the program. */
  bool lasts = lasting_count ? *linker_ahead || is_awaited(object.file)
                             : (uintptr_t)info->dlpi_phdr == getauxval(AT_PHDR);
  if (!lasts || !make_room()) return 1;
  lasting[lasting_count++] = object;
  if (extent_has(object.constants, (const void *)*linker_ahead)) *linker_ahead = 0;
  return 0;
}

static void search(void) {
  uintptr_t linker = getauxval(AT_BASE); /* 0 in a static program */
  dl_iterate_phdr(add_if_lasting, &linker);
  if (linker && lasting_count > 1) lasting_count = 1; /* it never came, so the order says nothing */
}

/* At load time: a forked child would wait for ever if another thread had held the linker's lock. */
__attribute__((constructor)) void constants_find(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, search);
}

struct extent constants_of_program(void) {
  return lasting[0].constants;
}

bool constants_have(const void *address) {
  for (size_t i = 0; i < lasting_count; i++)
    if (extent_has(lasting[i].constants, address)) return true;
  return false;
}
