#include "regions/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <tare/region_file.h>
#include <unistd.h>

#include "regions/seal.h"
#include "regions/standard_streams.h"
#include "support/error.h"
#include "support/folders.h"

enum { SMALLEST_GROWTH = 16 << 10, LARGEST_GROWTH = 4 << 20, FOLDER_ATTEMPTS = 16 };

static size_t round_up(size_t size, size_t unit) {
  return (size + unit - 1) / unit * unit;
}

void *record_new(enum record_type type, size_t size) {
  size = round_up(size, RECORD_ALIGNMENT);
  struct record *record = calloc(1, size);
  if (record) *record = (struct record){type, (uint32_t)size};
  return record;
}

void *record_copy(const struct record *record) {
  void *copy = malloc(record->size);
  return copy ? memcpy(copy, record, record->size) : NULL;
}

static void publish(struct store *store, size_t size) {
  store->free += size;
  store->used += size;
  __atomic_store_n(&store->header->used, store->used, __ATOMIC_RELEASE);
}

static void pad_the_rest(struct store *store) {
  if (store->free == store->end) return;
  size_t rest = (size_t)(store->end - store->free);
  memcpy(store->free, &(struct record){RECORD_PADDING, (uint32_t)rest}, sizeof(struct record));
  publish(store, rest);
}

/* Trying would raise SIGXFSZ. */
static bool may_write_up_to(uint64_t end) {
  struct rlimit limit;
  return getrlimit(RLIMIT_FSIZE, &limit) < 0 || end <= limit.rlim_cur;
}

/* Maps more of the file. The blocks are reserved first, so that a full disk spares the old paths.
 */
static int grow(struct store *store, int fd, size_t needed) {
  size_t size = store->size < SMALLEST_GROWTH ? SMALLEST_GROWTH : (size_t)store->size;
  if (size > LARGEST_GROWTH) size = LARGEST_GROWTH;
  size = round_up(size > needed ? size : needed, (size_t)getpagesize());
  if (!may_write_up_to(store->size + size)) return -EFBIG;
  int error;
  do error = posix_fallocate(fd, (off_t)store->size, (off_t)size);
  while (error == EINTR);
  if (error) return -error;
  char *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)store->size);
  if (mapping == MAP_FAILED) return -errno;
  if (!guard_add(&store->guard, mapping, size)) {
    munmap(mapping, size);
    return -ENOMEM;
  }
  pad_the_rest(store);
  store->free = mapping;
  store->end = mapping + size;
  store->size += size;
  return 0;
}

/* Returns a descriptor, or a negative errno. */
static int reopen(const struct store *store, struct stat *status) {
  int fd = open_past_standard_streams(store->path,
                                      O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, 0);
  if (fd < 0) return -errno;
  int error = fstat(fd, status) < 0 ? -errno : 0;
  if (!error && status->st_ino == store->inode && status->st_dev == store->device) return fd;
  close(fd);
  return error ? error : -ESTALE;
}

static int reopen_and_grow(struct store *store, size_t needed) {
  struct stat status = {0};
  int fd = reopen(store, &status), error = -ESTALE;
  if (fd < 0) return fd;
  /* Growing it would fill what was cut with zeros, which might pass for totals. */
  if ((uint64_t)status.st_size < store->size)
    guard_cut_off(&store->guard);
  else
    error = grow(store, fd, needed);
  close(fd);
  return error;
}

/* What is left of the file may still open, and its totals are then too small. */
static bool mark_as_partial(const struct store *store) {
  struct stat status = {0};
  int fd = reopen(store, &status);
  if (fd < 0) return false;
  uint64_t unsaved = 1;
  bool marked = status.st_size >= (off_t)sizeof(struct file_header) &&
                may_write_up_to(sizeof(struct file_header)) &&
                pwrite(fd, &unsaved, sizeof unsaved, offsetof(struct file_header, unsaved)) > 0;
  close(fd);
  return marked;
}

int store_check(const struct store *store) {
  if (!guard_is_cut_off(&store->guard)) return 0;
  mark_as_partial(store);
  return fail(-EIO,
              "\"%.400s\" was truncated, or its disk is full. No regions were saved after that.",
              store->path);
}

int store_append(struct store *store, const struct record *record, void **copy, uint64_t *offset) {
  int error =
      record->size > (size_t)(store->end - store->free) ? reopen_and_grow(store, record->size) : 0;
  if (store_check(store)) return -EIO;
  if (error)
    return fail(error,
                "cannot extend \"%.400s\": %s. Regions that are new from here on are not "
                "saved; the others are.",
                store->path, strerror(-error));
  *copy = memcpy(store->free, record, record->size);
  *offset = store->used;
  publish(store, record->size);
  return 0;
}

void store_seal(struct store *store) {
  if (guard_is_cut_off(&store->guard)) return;
  pad_the_rest(store);
  if (!guard_freeze(&store->guard)) return;
  struct file_header *header = (void *)store->guard.first.frozen;
  uint64_t seal = seal_of(header, store->guard.first.size);
  for (const struct mapping *more = store->guard.first.next; more; more = more->next)
    seal = seal_with(seal, more->frozen, more->size);
  __atomic_store_n(&header->seal, seal, __ATOMIC_RELEASE);
}

/* Returns the absolute path, as the program may change directory, or NULL with errno set. */
static char *make_absolute_folder(const char *folder) {
  char *copy = strdup(folder);
  if (!copy) return NULL;
  int cause = make_folders(copy, 0777);
  free(copy);
  char *absolute = realpath(folder, NULL);
  if (!absolute && cause) errno = cause;
  return absolute;
}

/* The host, process and time together keep any two files in a shared folder apart. */
static int choose_path(struct store *store, const char *folder, const struct file_header *header,
                       int attempt) {
  char *absolute = make_absolute_folder(folder), host[sizeof header->host];
  if (!absolute) return -errno;
  memcpy(host, header->host, sizeof host);
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
  for (char *c = host; *c; c++)
    if (!strchr(plain, *c)) *c = '_';
  int length = asprintf(&store->path, "%s/%s-%d-%llx" TARE_REGION_FILE_SUFFIX, absolute, host,
                        header->pid, (unsigned long long)header->started_ns + (unsigned)attempt);
  free(absolute);
  if (length < 0) store->path = NULL;
  return length < 0 ? -ENOMEM : 0;
}

/* Never replaces a file, except where a file system has neither of the ways to promise that. */
static int rename_to_new(const char *draft, const char *path) {
  if (syscall(SYS_renameat2, AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) == 0) return 0;
  if (link(draft, path) == 0) {
    unlink(draft);
    return 0;
  }
  return errno == EEXIST || rename(draft, path) < 0 ? -errno : 0;
}

/* The file takes its name only once it has a header, so no reader finds it empty. */
static int write_header(struct store *store, const struct file_header *header) {
  char *draft;
  if (asprintf(&draft, "%s.new", store->path) < 0) return -ENOMEM;
  int fd = open_past_standard_streams(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  int error = fd < 0 ? -errno : 0;
  struct stat status = {0};
  if (!error) error = fstat(fd, &status) < 0 ? -errno : grow(store, fd, sizeof *header);
  if (store->free) {
    store->inode = status.st_ino;
    store->device = status.st_dev;
    store->header = memcpy(store->free, header, sizeof *header);
    size_t size = round_up(sizeof *header, RECORD_ALIGNMENT);
    store->header->size = (uint32_t)size;
    store->header->layout = our_layout();
    publish(store, size);
    error = guard_is_cut_off(&store->guard) ? -ENOSPC : rename_to_new(draft, store->path);
  }
  if (fd >= 0) close(fd);
  if (fd >= 0 && error) unlink(draft);
  free(draft);
  return error;
}

int store_create(struct store *store, const char *folder, const struct file_header *header) {
  guard_writer(&store->guard);
  /* Another process may remove the folder just after it is made, or may have taken the name. */
  int error = -ENOENT;
  for (int attempt = 0; attempt < FOLDER_ATTEMPTS && (error == -ENOENT || error == -EEXIST);
       attempt++) {
    error = choose_path(store, folder, header, attempt);
    if (!error) error = write_header(store, header);
    if (!error) return 0;
    guard_unmap(&store->guard);
    free(store->path);
    *store = (struct store){0};
  }
  return fail(error, "cannot write regions to \"%.400s\": %s. Nothing is saved; %s.", folder,
              strerror(-error),
              error == -EMFILE ? "raise `ulimit -n`" : "set TARE_OUTPUT to another folder");
}
