/* The family is the processes that a sampler follows. This lists them, with what /proc says of
 * each. */
#ifndef TARE_SAMPLING_PROCESSES_FAMILY_H
#define TARE_SAMPLING_PROCESSES_FAMILY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "kernel/targets.h"

struct family_member {
  pid_t pid;
  bool has_marks;                /* so there is no need to search it for an area */
  uint64_t next_search, backoff; /* in nanoseconds */

  bool has_exited; /* its first thread has, so it is worth asking whether it is gone */
  bool has_forked;
  bool is_gone;               /* it stays until the records that it left have been drained */
  uint64_t birth;             /* tells it from a later process with its id; 0 until it is read */
  uint64_t own_ns, reaped_ns; /* CPU time when last read: its own, and its ended children's */
  uint64_t described_ns;      /* `own_ns` when its mappings were last given */
  uint64_t maps_hash;         /* of those; 0 if others have come since */
};

struct family {
  struct family_member *members; /* parents before their children */
  size_t count, capacity;
  uint64_t *is_member;  /* a bit for each process id */
  uint64_t departed_ns; /* the CPU time of those who left since it was last read */
  pid_t only_thread;    /* if the sampler is for one thread of this process */
  /* Set only for a whole machine or a cgroup. Appends new processes to the members, and marks those
   * that have left as gone. Returns 0 or fail(). */
  int (*find_members)(struct family *family);
  char *cgroup;
};

enum { PID_LIMIT = 1 << 22 };

static inline bool family_has(const struct family *family, pid_t pid) {
  return (uint32_t)pid < PID_LIMIT && family->is_member[pid / 64] >> (pid % 64) & 1;
}

struct family_member *family_find(const struct family *family, pid_t pid);

/* Returns 0 or fail(). */
int family_add(struct family *family, pid_t pid);
int family_add_child(struct family *family, pid_t parent, pid_t pid);

void family_remove(struct family *family, pid_t pid);

/* Removes those that were gone at the last call, and finds those that are now. */
void family_forget_ended(struct family *family, bool asks_all);

/* Takes in the children that /proc shows, and lists the threads unless `threads` is NULL. A member
 * whose id has passed to another process leaves first. Returns 0 or fail(). */
int family_threads(struct family *family, struct targets *threads);

/* Stops at a visit that returns nonzero. A visit may add members, which are then walked too. */
int family_each_thread(const struct family *family, int (*visit)(pid_t pid, pid_t tid, void *),
                       void *context);

void family_free(struct family *family);

#endif
