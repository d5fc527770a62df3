/* Keeps a mapped file from killing the program.
 *
 * Touching a mapping raises SIGBUS if the file was truncated, or if a copy-on-write file system has
 * no room for the page. The handler then cuts all of that file's mappings off: it puts zeroed
 * private memory in their place, and the access is made again. */
#ifndef TARE_REGIONS_SIGBUS_GUARD_H
#define TARE_REGIONS_SIGBUS_GUARD_H

#include <stdbool.h>
#include <stddef.h>

struct mapping {
  char *start;
  size_t size;
  char *frozen; /* the file's pages, after guard_freeze() */
  struct mapping *next;
};

/* The mappings of one file, in the file's order. */
struct guard {
  struct mapping first;
  bool cut_off;
};

/* For the file that this process writes. The guard must last as long as the process. */
void guard_writer(struct guard *guard);

/* Adds a mapping, before it is touched. False if memory ran out. */
bool guard_add(struct guard *guard, char *start, size_t size);

/* Unmaps the only mapping. */
void guard_unmap(struct guard *guard);

/* Maps a file for reading, until guard_release(). NULL with errno set if it cannot. */
struct guard *guard_map(int fd, size_t size);
void guard_release(struct guard *guard);

/* All mappings go together, which leaves the file as a kill would: old, but whole. */
bool guard_cut_off(struct guard *guard);

/* Moves the file to `frozen`, and leaves private memory for the threads that still write. */
bool guard_freeze(struct guard *guard);

static inline bool guard_is_cut_off(const struct guard *guard) {
  return __atomic_load_n(&guard->cut_off, __ATOMIC_ACQUIRE);
}

/* Call it before the thread touches a mapping. It unblocks SIGBUS, since the kernel ends a program
 * whose fault is blocked. Returns whether it was blocked, for guard_leave(). */
bool guard_enter(void);
void guard_leave(bool was_blocked);

#endif
