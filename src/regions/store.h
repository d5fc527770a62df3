/* Writes a region file. It is mapped, so the totals outlast the process however that ends. */
#ifndef TARE_REGIONS_STORE_H
#define TARE_REGIONS_STORE_H

#include <stdbool.h>
#include <sys/types.h>

#include "regions/format.h"
#include "regions/sigbus_guard.h"

/* It holds no descriptor, since the program might close that. It reads nothing back from the file,
 * since another process can change or truncate that. One thread at a time may use it, after
 * guard_enter(). */
struct store {
  char *path;
  struct file_header *header; /* NULL if there is no file */
  char *free, *end;           /* what is left of the last mapping */
  uint64_t size, used;
  struct guard guard;
  ino_t inode;
  dev_t device;
  bool failed;
};

/* These three return 0 or fail(). */
int store_create(struct store *store, const char *folder, const struct file_header *header);

/* Copies the record to the end of the file, and gives the copy and its offset. */
int store_append(struct store *store, const struct record *record, void **copy, uint64_t *offset);

/* Fails once the file is cut off; see sigbus_guard.h. It then tries to say so in the file too. */
int store_check(const struct store *store);

/* Finishes the file, and adds its checksum. Threads may go on marking, but no longer into the
 * file. */
void store_seal(struct store *store);

/* A zeroed record of at least `size` bytes on the heap, or NULL. */
void *record_new(enum record_type type, size_t size);

/* A copy on the heap, or NULL. */
void *record_copy(const struct record *record);

#endif
