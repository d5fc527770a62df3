#include "kernel/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CLAIMS_IN_BLOCK = 2048, CLAIM_BLOCKS = 1024 };
enum { CLAIM_TAKEN = 1, CLAIM_ID_SHIFT = 1 };

static uint32_t first_block[CLAIMS_IN_BLOCK];
static uint32_t *claim_blocks[CLAIM_BLOCKS] = {first_block};

static uint32_t *claim_of(int fd) {
  return __atomic_load_n(&claim_blocks[(unsigned)fd / CLAIMS_IN_BLOCK], __ATOMIC_ACQUIRE) +
         (unsigned)fd % CLAIMS_IN_BLOCK;
}

/* Not libc's close(), which is a cancellation point. */
static void close_number(int fd) {
  syscall(SYS_close, fd);
}

static int ask_claim(int fd, uint32_t *claim) {
  uint64_t id = 0;
  if (ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0) return -errno;
  *claim = (uint32_t)id << CLAIM_ID_SHIFT | CLAIM_TAKEN;
  return 0;
}

/* Returns -EEXIST if the number belongs to an event whose descriptor the program has closed. */
static int take_number(int fd, uint32_t claim) {
  if (fd / CLAIMS_IN_BLOCK >= CLAIM_BLOCKS) return -EMFILE;
  uint32_t **place = &claim_blocks[fd / CLAIMS_IN_BLOCK], *none = NULL, unclaimed = 0;
  if (!__atomic_load_n(place, __ATOMIC_ACQUIRE)) {
    uint32_t *block = calloc(CLAIMS_IN_BLOCK, sizeof *block);
    if (!block) return -ENOMEM;
    if (!__atomic_compare_exchange_n(place, &none, block, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE))
      free(block);
  }
  return __atomic_compare_exchange_n(claim_of(fd), &unclaimed, claim, false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED)
             ? 0
             : -EEXIST;
}

static bool is_claimed(int fd) {
  return fd / CLAIMS_IN_BLOCK < CLAIM_BLOCKS &&
         __atomic_load_n(&claim_blocks[fd / CLAIMS_IN_BLOCK], __ATOMIC_ACQUIRE) &&
         __atomic_load_n(claim_of(fd), __ATOMIC_RELAXED);
}

/* Returns a claimed copy whose number is at least `lowest`, or a negative errno. */
static int claim_copy(int fd, int lowest, uint32_t claim) {
  for (;;) {
    while (is_claimed(lowest)) lowest++;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, lowest);
    if (copy < 0) return errno == EINVAL ? -EMFILE : -errno;
    int error = take_number(copy, claim);
    if (!error) return copy;
    close_number(copy);
    if (error != -EEXIST) return error;
    lowest = copy + 1;
  }
}

int descriptor_claim(int fd) {
  uint32_t claim = 0;
  int result = ask_claim(fd, &claim);
  if (!result) result = take_number(fd, claim);
  if (!result) return fd;
  if (result == -EEXIST) result = claim_copy(fd, fd + 1, claim);
  close_number(fd);
  return result;
}

bool descriptor_is_ours(int fd) {
  int saved_errno = errno;
  uint32_t claim = 0;
  bool ours =
      ask_claim(fd, &claim) == 0 && claim == __atomic_load_n(claim_of(fd), __ATOMIC_RELAXED);
  errno = saved_errno;
  return ours;
}

void descriptor_release(int fd) {
  bool ours = descriptor_is_ours(fd);
  __atomic_store_n(claim_of(fd), 0, __ATOMIC_RELAXED);
  if (ours) close_number(fd);
}
