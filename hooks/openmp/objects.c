#include "openmp/objects.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tare/region.h>

struct object *objects[INTERFACES];
uint64_t object_unloads;

/* Another library may take the addresses, with other regions and another runtime. */
EXPORTED int dlclose(void *handle) {
  __atomic_add_fetch(&object_unloads, 1, __ATOMIC_RELAXED);
  int result = close_library(handle);
  __atomic_add_fetch(&object_unloads, 1, __ATOMIC_RELAXED);
  return result;
}

struct object_search {
  uintptr_t address;
  struct object *object;
  struct dl_phdr_info found;
};

static int take_if_it_has_address(struct dl_phdr_info *info, size_t size, void *context) {
  (void)size;
  struct object_search *search = context;
  for (unsigned i = 0; i < info->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
    uintptr_t start = info->dlpi_addr + segment->p_vaddr;
    if (segment->p_type != PT_LOAD || search->address - start >= segment->p_memsz) continue;
    search->object->start = start;
    search->object->size = segment->p_memsz;
    search->object->bias = info->dlpi_addr;
    search->found = *info;
    return 1;
  }
  return 0;
}

static size_t round_up(size_t size, size_t unit) {
  return (size + unit - 1) / unit * unit;
}

static void read_build_id(const struct dl_phdr_info *info, char build[BUILD_SIZE]) {
  for (unsigned i = 0; i < info->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
    if (segment->p_type != PT_NOTE) continue;
    const unsigned char *notes = (const void *)(info->dlpi_addr + segment->p_vaddr);
    size_t unit = segment->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
      const ElfW(Nhdr) *note = (const void *)(notes + at);
      size_t content = round_up(at + sizeof *note + note->n_namesz, unit);
      at = round_up(content + note->n_descsz, unit);
      if (at > segment->p_memsz || note->n_type != NT_GNU_BUILD_ID || note->n_namesz != 4 ||
          memcmp(note + 1, "GNU", 4) != 0 || note->n_descsz >= BUILD_SIZE / 2)
        continue;
      for (size_t b = 0; b < note->n_descsz; b++)
        snprintf(build + 2 * b, 3, "%02x", notes[content + b]);
      return;
    }
  }
}

/* The dynamic linker's name may be relative to a folder that the program has left. */
static char *mapped_path(uintptr_t address) {
  FILE *maps = fopen("/proc/self/maps", "re");
  if (!maps) return NULL;
  char *line = NULL, *path = NULL;
  size_t room = 0;
  while (!path && getline(&line, &room, maps) > 0) {
    char *rest;
    uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
    const char *file = strchr(rest, '/');
    if (file && address >= start && address < end) path = strndup(file, strcspn(file, "\n"));
  }
  free(line);
  fclose(maps);
  return path;
}

static void identify(struct object *object, const struct dl_phdr_info *info) {
  read_build_id(info, object->build);
  object->path = mapped_path(object->start);
  struct stat status;
  if (!*object->build && object->path && stat(object->path, &status) == 0)
    snprintf(object->build, BUILD_SIZE, "%" PRIu64 "@%" PRIu64, (uint64_t)status.st_size,
             (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec);
}

static bool are_same(const struct object *a, const struct object *b) {
  return a->start == b->start && a->size == b->size && strcmp(a->build, b->build) == 0 &&
         strcmp(a->path ? a->path : "", b->path ? b->path : "") == 0 &&
         memcmp(&a->runtime, &b->runtime, sizeof a->runtime) == 0;
}

/* Takes over `fresh`, and returns the one that is kept. */
static struct object *keep(struct object *fresh) {
  struct object **list = &objects[fresh->interface];
  fresh->next = __atomic_load_n(list, __ATOMIC_ACQUIRE);
  do {
    for (struct object *known = fresh->next; known; known = known->next) {
      if (!are_same(known, fresh)) continue;
      __atomic_store_n(&known->unloads, fresh->unloads, __ATOMIC_RELAXED);
      free(fresh->path);
      free(fresh);
      return known;
    }
  } while (!__atomic_compare_exchange_n(list, &fresh->next, fresh, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE));
  return fresh;
}

struct object *object_find(const void *address, enum interface interface) {
  enum { PAGE = 4096 };
  int saved_errno = errno, cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  struct object *object = calloc(1, sizeof *object);
  if (!object) {
    tare_warn("there is no memory left to start OpenMP's runtime with.");
    abort(); /* as the runtimes do */
  }
  object->interface = interface;
  object->unloads = __atomic_load_n(&object_unloads, __ATOMIC_RELAXED);
  struct object_search search = {.address = (uintptr_t)address, .object = object};
  if (dl_iterate_phdr(take_if_it_has_address, &search)) {
    identify(object, &search.found);
  } else { /* a JIT compiler made the code */
    object->start = search.address / PAGE * PAGE;
    object->size = PAGE;
  }
  runtime_find(&object->runtime, &search.found, interface);
  object = keep(object);
  pthread_setcancelstate(cancel_state, NULL);
  errno = saved_errno;
  return object;
}
