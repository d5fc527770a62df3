#include "kernel/descriptor_share.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel/descriptors.h"

/* So many stay among the numbers that select() takes. A small program is then spared the moves, and
 * the wait while the kernel grows its table. */
enum { MOST_LOW = 16, FIRST_AFTER_STREAMS = STDERR_FILENO + 1 };

static int held, held_low;
static _Thread_local enum descriptor_share restriction = SHARE_WIDE;

enum descriptor_share share_restrict(enum descriptor_share most) {
  enum descriptor_share earlier = restriction;
  restriction = most;
  return earlier;
}

bool share_reserve(struct grant *grant, const struct perf_event_attr *attr, pid_t pid, int cpu) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur > INT_MAX) limit.rlim_cur = INT_MAX;
  enum descriptor_share share = pid == 0 && cpu == -1 && !attr->inherit ? SHARE_THREAD : SHARE_WIDE;
  *grant = (struct grant){restriction < share ? restriction : share, (int)limit.rlim_cur};
  int most = grant->share == SHARE_WIDE ? INT_MAX : (int)(limit.rlim_cur / 4 * grant->share);
  int present = share_held();
  while (present < most)
    if (__atomic_compare_exchange_n(&held, &present, present + 1, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
      return true;
  return false;
}

void share_cancel(void) {
  __atomic_sub_fetch(&held, 1, __ATOMIC_RELAXED);
}

/* The kernel gives the lowest free number, so `fd` tells how full the table is. */
static int claim_number(const struct grant *grant, int fd, bool has_low_place) {
  bool can_do_without = grant->share <= SHARE_REGIONS;
  if (can_do_without && fd >= grant->limit - grant->limit / 8) return -EMFILE;
  if (grant->limit > FD_SETSIZE && (!has_low_place || fd >= FD_SETSIZE - FD_SETSIZE / 8)) {
    int high = descriptor_claim(fd, FD_SETSIZE);
    if (high != -EMFILE || can_do_without) return high;
  }
  return descriptor_claim(fd, FIRST_AFTER_STREAMS);
}

int share_place(const struct grant *grant, int fd) {
  bool has_low_place = __atomic_add_fetch(&held_low, 1, __ATOMIC_RELAXED) <= MOST_LOW;
  int result = claim_number(grant, fd, has_low_place);
  if (result < 0 || result >= FD_SETSIZE) __atomic_sub_fetch(&held_low, 1, __ATOMIC_RELAXED);
  if (result < 0) share_cancel();
  if (result != fd) syscall(SYS_close, fd);
  return result;
}

void share_release(int fd) {
  descriptor_release(fd);
  if (fd < FD_SETSIZE) __atomic_sub_fetch(&held_low, 1, __ATOMIC_RELAXED);
  share_cancel();
}

int share_held(void) {
  return __atomic_load_n(&held, __ATOMIC_RELAXED);
}

int descriptor_off_streams(int fd) {
  if (fd < 0) return -errno;
  if (fd >= FIRST_AFTER_STREAMS) return fd;
  int copy = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_AFTER_STREAMS);
  if (copy < 0) copy = errno == EINVAL ? -EMFILE : -errno;
  syscall(SYS_close, fd);
  return copy;
}
