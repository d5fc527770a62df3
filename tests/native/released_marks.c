#include "released_marks.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MAGIC UINT64_C(0x316b72616d726174)

enum { HEADER_BYTES = 128 + 4096, FREE = 0, LIVE = 2, FINISHED = 3 };

struct header {
  volatile uint32_t recording, slot_count, capacity, slots_used, warm_slots, unused;
  volatile uint64_t magic, unused_too[12];
  volatile uint8_t states[4096];
};

struct slot {
  uint64_t head, dropped;
  int32_t pid, tid;
  uint64_t pid_namespace;
  uint32_t ticks_are_cycles, unused[7];
  uint64_t tail, unused_too[7];
  uint64_t entries[][2];
};

static int file;
static struct header *header;
static struct slot *slot;
static uint32_t slot_index;

static size_t whole_pages(size_t bytes) {
  size_t page = (size_t)getpagesize();
  return (bytes + page - 1) / page * page;
}

static size_t slot_offset(uint32_t capacity, uint32_t index) {
  return whole_pages(HEADER_BYTES) + index * whole_pages(128 + 16 * (size_t)capacity);
}

static void *map(size_t offset, size_t bytes) {
  void *part = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
  if (part == MAP_FAILED) abort();
  return part;
}

static int open_recorders_area(int recorder) {
  static const char name[] = "/memfd:tare-marks-recorder";
  for (int fd = 0; fd < 2048; fd++) {
    char path[64], target[64] = "";
    snprintf(path, sizeof path, "/proc/%d/fd/%d", recorder, fd);
    if (readlink(path, target, sizeof target - 1) > 0 && strncmp(target, name, strlen(name)) == 0)
      return open(path, O_RDWR | O_CLOEXEC);
  }
  return -1;
}

void released_set_up(int recorder) {
  enum { SLOTS = 16, CAPACITY = 1024 };
  file = recorder ? open_recorders_area(recorder)
                  : memfd_create("tare-marks", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (!recorder && (ftruncate(file, (off_t)slot_offset(CAPACITY, SLOTS)) < 0 ||
                    fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0))
    abort();
  header = map(0, HEADER_BYTES);
  if (!recorder) header->slot_count = SLOTS, header->capacity = CAPACITY, header->magic = MAGIC;
  if (header->magic != MAGIC) abort();
}

static void claim(void) {
  struct stat pid_namespace = {0};
  stat("/proc/self/ns/pid", &pid_namespace);
  for (slot_index = 0; header->states[slot_index] != FREE;) slot_index++;
  slot = map(slot_offset(header->capacity, slot_index), 128 + 16 * (size_t)header->capacity);
  slot->head = slot->dropped = slot->tail = slot->ticks_are_cycles = 0;
  slot->pid = getpid(), slot->tid = (int32_t)syscall(SYS_gettid);
  slot->pid_namespace = pid_namespace.st_ino;
  if (header->slots_used <= slot_index) header->slots_used = slot_index + 1;
  __atomic_store_n(&header->states[slot_index], LIVE, __ATOMIC_RELEASE);
}

static void append(uint64_t kind, uint64_t id) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  uint64_t *entry = slot->entries[slot->head % header->capacity];
  entry[0] = ((uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec) << 3 | kind;
  entry[1] = id;
  __atomic_store_n(&slot->head, slot->head + 1, __ATOMIC_RELEASE);
}

void released_request(uint64_t id) {
  if (!header->recording) return;
  if (!slot) claim();
  append(0, id);
  append(1, 0);
}

void released_give_back(void) {
  __atomic_store_n(&header->states[slot_index], FINISHED, __ATOMIC_RELEASE);
  slot = NULL;
}
