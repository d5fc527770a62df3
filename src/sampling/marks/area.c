#include "sampling/marks/area.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel/descriptor_share.h"
#include "kernel/syscalls.h"

#define AREA_MAGIC UINT64_C(0x316b72616d726174)
#define PROGRAMS_NAME "tare-marks"
#define RECORDERS_NAME PROGRAMS_NAME "-recorder"

enum { LEAST_CAPACITY = 4, MOST_WARM_SLOTS = 4 };

/* A recorder keeps its area here if it can, so that a new program need not search for it. */
#define USUAL_DESCRIPTOR 1000
#define USUAL_DESCRIPTOR_NAME "1000"

_Static_assert(offsetof(struct mark_header, states) == 128 && sizeof(struct mark_header) <= 8192 &&
                   offsetof(struct mark_slot, tail) == 64 && sizeof(struct mark_slot) == 128,
               "an extension must not move what released programs use");

static size_t whole_pages(size_t bytes) {
  size_t page = (size_t)getpagesize();
  return (bytes + page - 1) / page * page;
}

static size_t slot_bytes(uint32_t capacity) {
  return whole_pages(sizeof(struct mark_slot) + capacity * sizeof(struct mark_entry));
}

static uint64_t slot_offset(uint32_t capacity, uint32_t index) {
  return whole_pages(sizeof(struct mark_header)) + (uint64_t)index * slot_bytes(capacity);
}

static void *map_part(int fd, uint64_t offset, size_t bytes, int flags) {
  void *part = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | flags, fd, (off_t)offset);
  return part == MAP_FAILED ? NULL : part;
}

/* Takes over the descriptor. A file that could shrink would let the other side crash this one. */
static int map_header(struct mark_area *area, int fd, uint64_t *file_bytes) {
  struct stat file = {0};
  int seals = fcntl(fd, F_GET_SEALS);
  *area = (struct mark_area){.fd = fd};
  if (seals >= 0 && seals & F_SEAL_SHRINK && fstat(fd, &file) == 0 &&
      (uint64_t)file.st_size >= sizeof *area->header)
    area->header = map_part(fd, 0, sizeof *area->header, 0);
  if (!area->header) {
    close(fd);
    return -EPROTO;
  }
  area->inode = file.st_ino;
  *file_bytes = (uint64_t)file.st_size;
  return 0;
}

/* The file is sparse, but `ulimit -f` counts it in full and kills whoever goes past. */
static uint64_t largest_file(void) {
  struct rlimit limit = {0};
  getrlimit(RLIMIT_FSIZE, &limit);
  uint64_t largest = sizeof(off_t) < sizeof(uint64_t) ? INT32_MAX : INT64_MAX;
  return limit.rlim_cur < largest ? limit.rlim_cur : largest;
}

int mark_area_create(struct mark_area *area, bool by_recorder, uint64_t wanted) {
  enum { FEW_SLOTS = 8 };
  uint64_t largest = largest_file(), bytes;
  uint32_t capacity = LEAST_CAPACITY, slots = MAX_MARK_SLOTS;
  while (capacity <= wanted / 2 && capacity < MAX_MARK_CAPACITY &&
         slot_offset(2 * capacity, FEW_SLOTS) <= largest)
    capacity *= 2;
  while (slots && slot_offset(capacity, slots) > largest) slots /= 2;
  if (!slots) return -EFBIG;
  int fd = descriptor_off_streams(
      memfd_create(by_recorder ? RECORDERS_NAME : PROGRAMS_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (fd < 0) return fd;
  int moved = by_recorder ? fcntl(fd, F_DUPFD_CLOEXEC, USUAL_DESCRIPTOR) : -1;
  if (moved >= 0) close(fd), fd = moved;
  if (ftruncate(fd, (off_t)slot_offset(capacity, slots)) == 0)
    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
  int error = map_header(area, fd, &bytes);
  if (error) return error;
  area->header->slot_count = area->slot_count = slots;
  area->header->capacity = area->capacity = capacity;
  __atomic_store_n(&area->header->magic, AREA_MAGIC, __ATOMIC_RELEASE);
  return 0;
}

static int open_link(const char *path) {
  return descriptor_off_streams(open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
}

int mark_area_open(struct mark_area *area, pid_t process, int their_fd) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd/%d", process, their_fd);
  int fd = open_link(path);
  return fd < 0 ? fd : mark_area_receive(area, fd);
}

int mark_area_reopen(const struct mark_area *area) {
  char path[64];
  snprintf(path, sizeof path, "/proc/thread-self/fd/%d", area->fd);
  return open_link(path);
}

int mark_area_receive(struct mark_area *area, int fd) {
  uint64_t bytes = 0;
  int error = map_header(area, fd, &bytes);
  if (error) return error;
  bool is_ours = __atomic_load_n(&area->header->magic, __ATOMIC_ACQUIRE) == AREA_MAGIC;
  uint32_t capacity = area->capacity = __atomic_load_n(&area->header->capacity, __ATOMIC_RELAXED);
  area->slot_count = __atomic_load_n(&area->header->slot_count, __ATOMIC_RELAXED);
  if (is_ours && capacity >= LEAST_CAPACITY && capacity <= MAX_MARK_CAPACITY &&
      (capacity & (capacity - 1)) == 0 && area->slot_count <= MAX_MARK_SLOTS &&
      slot_offset(capacity, area->slot_count) <= bytes)
    return 0;
  mark_area_close(area);
  return -EPROTO;
}

struct area_search {
  const char *folder, *prefix;
  int (*visit)(int fd, void *context);
  void *context;
};

static int try_descriptor(const char *name, void *context) {
  const struct area_search *search = context;
  char path[96], target[64] = "";
  snprintf(path, sizeof path, "%s/%.16s", search->folder, name);
  if (readlink(path, target, sizeof target - 1) < 0 ||
      strncmp(target, search->prefix, strlen(search->prefix)) != 0)
    return 0;
  return search->visit((int)strtol(name, NULL, 10), search->context);
}

int mark_area_search(pid_t process, bool recorders_only, int (*visit)(int fd, void *context),
                     void *context) {
  char folder[32];
  snprintf(folder, sizeof folder, "/proc/%d/fd", process);
  struct area_search search = {
      folder, recorders_only ? "/memfd:" RECORDERS_NAME : "/memfd:" PROGRAMS_NAME, visit, context};
  int result = recorders_only ? try_descriptor(USUAL_DESCRIPTOR_NAME, &search) : 0;
  return result ? result : sys_list_directory(folder, try_descriptor, &search);
}

bool mark_area_has_file(const struct mark_area *area) {
  struct stat file;
  return fstat(area->fd, &file) == 0 && file.st_ino == area->inode &&
         fcntl(area->fd, F_GET_SEALS) > 0;
}

void mark_area_close(struct mark_area *area) {
  if (!area->header) return;
  if (mark_area_has_file(area)) close(area->fd);
  munmap(area->header, sizeof *area->header);
  area->header = NULL;
}

struct mark_slot *mark_slot_map(const struct mark_area *area, uint32_t index) {
  return map_part(area->fd, slot_offset(area->capacity, index), slot_bytes(area->capacity), 0);
}

bool mark_area_find_mapped(const struct mark_area *area, pid_t process, bool *is_mapped) {
  char path[32], *line = NULL;
  size_t room = 0, lines = 0;
  snprintf(path, sizeof path, "/proc/%d/maps", process);
  FILE *maps = fopen(path, "re");
  if (!maps) return false;
  uint64_t first = slot_offset(area->capacity, 0), each = slot_bytes(area->capacity);
  for (; getline(&line, &room, maps) > 0; lines++) {
    uint64_t start, end, offset, inode;
    if (!strstr(line, PROGRAMS_NAME) ||
        sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %" SCNu64, &start, &end, &offset,
               &inode) != 4 ||
        inode != area->inode)
      continue;
    /* The kernel joins mappings that are neighbours. */
    for (uint64_t i = offset < first ? 0 : (offset - first) / each;
         i < area->slot_count && first + i * each < offset + (end - start); i++)
      is_mapped[i] = true;
  }
  bool is_whole = feof(maps) && lines > 0; /* it is empty once the main thread has ended */
  free(line);
  fclose(maps);
  return is_whole;
}

void mark_area_warm(const struct mark_area *area) {
  long cpus = sysconf(_SC_NPROCESSORS_ONLN);
  uint32_t count = cpus > 0 && cpus < MOST_WARM_SLOTS ? (uint32_t)cpus : MOST_WARM_SLOTS;
  if (area->capacity > DEFAULT_MARK_CAPACITY) return;
  __atomic_store_n(&area->header->warm_slots, count, __ATOMIC_RELAXED);
  for (uint32_t index = 0; index < count && index < area->slot_count; index++) {
    struct mark_slot *slot = map_part(area->fd, slot_offset(area->capacity, index),
                                      slot_bytes(area->capacity), MAP_POPULATE);
    if (slot) mark_slot_unmap(slot, area->capacity);
  }
}

void mark_slot_unmap(struct mark_slot *slot, uint32_t capacity) {
  munmap(slot, slot_bytes(capacity));
}

bool mark_area_lock(int fd) {
  struct flock lock = {.l_type = F_WRLCK};
  return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

bool mark_area_is_abandoned(const struct mark_area *area) {
  struct flock lock = {.l_type = F_WRLCK};
  return mark_area_has_file(area) && fcntl(area->fd, F_OFD_GETLK, &lock) == 0 &&
         lock.l_type == F_UNLCK;
}

uint64_t mark_pid_namespace(void) {
  struct stat file;
  return stat("/proc/self/ns/pid", &file) == 0 ? file.st_ino : 0;
}
