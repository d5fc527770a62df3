#include "kernel/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CLAIM_TAKEN = 1, CLAIM_ID_SHIFT = 1 };

/* Claims never move, as they are read without a lock. Each block is twice as long as the last, and
 * these are enough for any int. */
enum { FIRST_BLOCK_CLAIMS = 256, BLOCKS = 24 };

static uint32_t first_block[FIRST_BLOCK_CLAIMS];
static uint32_t *blocks[BLOCKS] = {first_block};

static unsigned block_of(int fd) {
  return 31 - (unsigned)__builtin_clz((unsigned)fd / FIRST_BLOCK_CLAIMS + 1);
}

/* NULL if no number of its block has been claimed yet. */
static uint32_t *claim_of(int fd) {
  unsigned block = block_of(fd), first = FIRST_BLOCK_CLAIMS * ((1U << block) - 1);
  uint32_t *claims = __atomic_load_n(&blocks[block], __ATOMIC_ACQUIRE);
  return claims ? claims + ((unsigned)fd - first) : NULL;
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
  uint32_t **place = &blocks[block_of(fd)], *none = NULL, unclaimed = 0;
  if (!claim_of(fd)) {
    uint32_t *block = calloc((size_t)FIRST_BLOCK_CLAIMS << block_of(fd), sizeof *block);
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

bool descriptor_is_claimed(int fd) {
  const uint32_t *claim = fd < 0 ? NULL : claim_of(fd);
  return claim && __atomic_load_n(claim, __ATOMIC_RELAXED);
}

/* Returns a claimed copy whose number is at least `lowest`, or a negative errno. */
static int claim_copy(int fd, int lowest, uint32_t claim) {
  for (;;) {
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, lowest);
    if (copy < 0) return errno == EINVAL ? -EMFILE : -errno;
    int error = take_number(copy, claim);
    if (!error) return copy;
    close_number(copy);
    if (error != -EEXIST) return error;
    for (lowest = copy + 1; descriptor_is_claimed(lowest);) lowest++;
  }
}

int descriptor_claim(int fd, int lowest) {
  uint32_t claim = 0;
  int error = ask_claim(fd, &claim);
  if (error) return error;
  if (fd < lowest) return claim_copy(fd, lowest, claim);
  error = take_number(fd, claim);
  if (error == -EEXIST) return claim_copy(fd, fd + 1, claim);
  return error ? error : fd;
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
