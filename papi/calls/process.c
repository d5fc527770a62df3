/* Where the program and its libraries lie in memory, and how much memory the process has. */
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "files.h"
#include "library.h"

static void widen(vptr_t *start, vptr_t *end, uintptr_t from, uintptr_t to) {
  if (!*start) *start = (vptr_t)from; /* segments come in order of address */
  *end = (vptr_t)to;
}

static void describe_object(const struct dl_phdr_info *object, PAPI_address_map_t *map) {
  *map = (PAPI_address_map_t){0};
  COPY_TEXT(map->name, object->dlpi_name);
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
    uintptr_t start = object->dlpi_addr + segment->p_vaddr, in_file = start + segment->p_filesz;
    if (segment->p_type != PT_LOAD) continue;
    if (segment->p_flags & PF_X) {
      widen(&map->text_start, &map->text_end, start, in_file);
    } else if (segment->p_flags & PF_W) {
      widen(&map->data_start, &map->data_end, start, in_file);
      if (segment->p_memsz > segment->p_filesz)
        widen(&map->bss_start, &map->bss_end, in_file, start + segment->p_memsz);
    }
  }
}

static int describe_first_object(struct dl_phdr_info *object, size_t size, void *map) {
  (void)size;
  describe_object(object, map);
  return 1;
}

static PAPI_exe_info_t program;

/* At load time: a forked child would wait for ever if another thread had held the linker's lock. */
__attribute__((constructor)) static void find_program(void) {
  dl_iterate_phdr(describe_first_object, &program.address_info);
}

const PAPI_exe_info_t *PAPI_get_executable_info(void) {
  if (library_check()) return NULL;
  library_lock();
  if (!*program.fullname) {
    if (readlink("/proc/self/exe", program.fullname, sizeof program.fullname - 1) < 0)
      COPY_TEXT(program.fullname, program_invocation_name);
    COPY_TEXT(program.address_info.name, basename(program.fullname));
  }
  library_unlock();
  return &program;
}

static int add_library(struct dl_phdr_info *object, size_t size, void *context) {
  (void)size;
  PAPI_shlib_info_t *libraries = context;
  if (!strchr(object->dlpi_name, '/')) return 0; /* the program, or the kernel's vDSO */
  PAPI_address_map_t *grown =
      realloc(libraries->map, (size_t)(libraries->count + 1) * sizeof *grown);
  if (!grown) return PAPI_ENOMEM;
  libraries->map = grown;
  describe_object(object, &grown[libraries->count++]);
  return 0;
}

/* The map lasts until a call finds that libraries have come or gone. */
const PAPI_shlib_info_t *PAPI_get_shared_lib_info(void) {
  static PAPI_shlib_info_t info;
  if (library_check()) return NULL;
  PAPI_shlib_info_t now = {0};
  int error = dl_iterate_phdr(add_library, &now);
  library_lock();
  if (!error && now.count &&
      (now.count != info.count ||
       memcmp(now.map, info.map, (size_t)now.count * sizeof *now.map) != 0)) {
    free(info.map);
    info = now;
  } else {
    free(now.map);
  }
  library_unlock();
  if (error) refuse(error, NULL);
  return error ? NULL : &info;
}

static long long kib_in(const char *status, const char *key) {
  const char *value = text_field(status, key);
  return value ? strtoll(value, NULL, 10) : 0;
}

int PAPI_get_dmem_info(PAPI_dmem_info_t *info) {
  if (!info) return refuse_null();
  char status[16384]; /* a long list of groups comes before the sizes */
  file_text(status, sizeof status, "/proc/thread-self/status");
  if (!text_field(status, "VmPTE"))
    return refuse(PAPI_ESYS, "/proc/thread-self/status gives no sizes. Is /proc mounted?");
  *info = (PAPI_dmem_info_t){.peak = kib_in(status, "VmPeak"),
                             .size = kib_in(status, "VmSize"),
                             .resident = kib_in(status, "VmRSS"),
                             .high_water_mark = kib_in(status, "VmHWM"),
                             .shared = kib_in(status, "RssFile") + kib_in(status, "RssShmem"),
                             .text = kib_in(status, "VmExe"),
                             .library = kib_in(status, "VmLib"),
                             .heap = kib_in(status, "VmData"),
                             .locked = kib_in(status, "VmLck"),
                             .stack = kib_in(status, "VmStk"),
                             .pagesize = getpagesize(),
                             .pte = kib_in(status, "VmPTE")};
  return PAPI_OK;
}
