#include "kernel/syscalls.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdalign.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel/descriptor_share.h"
#include "kernel/descriptors.h"
#include "kernel/fixed_files.h"
#include "kernel/raw_files.h"
#include "kernel/seccomp.h"
#include "support/hints.h"

int sys_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd) {
  if (seccomp_verdict(pid, cpu, group_fd) != SECCOMP_HARMLESS) return -EPERM;
  struct grant grant;
  if (!share_reserve(&grant, attr, pid, cpu)) return -EMFILE;
  unsigned long flags = PERF_FLAG_FD_CLOEXEC;
  if (pid_is_cgroup(pid)) flags |= PERF_FLAG_PID_CGROUP, pid = pid_of_cgroup(pid);
  long fd = syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, flags);
  if (fd >= 0) return share_place(&grant, (int)fd);
  share_cancel();
  return -errno;
}

ssize_t sys_perf_read(int fd, void *buffer, size_t size) {
  return descriptor_is_ours(fd) ? raw_read(fd, buffer, size) : -EBADF;
}

int sys_perf_ioctl(int fd, unsigned long request, uintptr_t argument) {
  if (!descriptor_is_ours(fd)) return -EBADF;
  return ioctl(fd, request, argument) < 0 ? -errno : 0;
}

static int map(int fd, size_t size, int protection, void **mapping) {
  void *address = mmap(NULL, size, protection, MAP_SHARED, fd, 0);
  if (address == MAP_FAILED) return -errno;
  *mapping = address;
  return 0;
}

int sys_perf_map(int fd, size_t size, void **mapping) {
  /* A ring must be writable, or the kernel overwrites unread records without a word. */
  return map(fd, size, size > (size_t)getpagesize() ? PROT_READ | PROT_WRITE : PROT_READ, mapping);
}

int sys_perf_map_unread(int fd, size_t size, void **mapping) {
  return map(fd, size, PROT_READ, mapping);
}

void *sys_perf_map_alone(struct perf_event_attr *attr) {
  if (seccomp_verdict(0, -1, -1) != SECCOMP_HARMLESS) return NULL;
  long fd = syscall(SYS_perf_event_open, attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
  void *page = NULL;
  if (fd < 0) return NULL;
  map((int)fd, (size_t)getpagesize(), PROT_READ, &page);
  raw_close((int)fd);
  return page;
}

void sys_perf_unmap(void *mapping, size_t size) {
  munmap(mapping, size);
}

void sys_perf_close(int fd) {
  share_release(fd);
}

ssize_t sys_read_file(const char *path, char *text, size_t size) {
  if (!file_is_fixed(path)) return raw_read_file(path, text, size);
  struct slice kept = fixed_file_find(path);
  if (kept.text && kept.length < size) {
    memcpy(text, kept.text, kept.length);
    text[kept.length] = '\0';
    return (ssize_t)kept.length;
  }
  ssize_t length = raw_read_file(path, text, size);
  if (length > 0 && (size_t)length + 1 < size)
    fixed_file_keep(path, (struct slice){text, (size_t)length});
  return length;
}

/* Not opendir(), whose 32 KiB of fresh heap would cost tare_open() more than the listing does. */
static int list_afresh(const char *path, int (*visit)(const char *name, void *context),
                       void *context) {
  int fd = raw_open(path, O_DIRECTORY), result = 0;
  if (fd < 0) return fd;
  alignas(struct dirent64) char entries[2048];
  long length = 0;
  while (result == 0 && (length = syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0) {
    for (const char *next = entries; next < entries + length && result == 0;) {
      const char *name = next + offsetof(struct dirent64, d_name);
      unsigned short size;
      memcpy(&size, next + offsetof(struct dirent64, d_reclen), sizeof size);
      next += size;
      if (*name != '.') result = visit(name, context);
    }
  }
  if (length < 0) result = -errno;
  raw_close(fd);
  return result;
}

/* Names, each with its NUL. */
struct directory_names {
  char names[4096];
  size_t length;
};

static int gather(const char *name, void *context) {
  struct directory_names *all = context;
  size_t size = strlen(name) + 1;
  if (size > sizeof all->names - all->length) return 1;
  memcpy(all->names + all->length, name, size);
  all->length += size;
  return 0;
}

NEVER_INLINE int list_fixed(const char *path, int (*visit)(const char *name, void *context),
                            void *context) {
  struct slice names = fixed_file_find(path);
  struct directory_names all;
  if (!names.text) {
    all.length = 0;
    int result = list_afresh(path, gather, &all);
    if (result) return result < 0 ? result : list_afresh(path, visit, context);
    names = (struct slice){all.names, all.length};
    fixed_file_keep(path, names);
  }
  int result = 0;
  for (const char *name = names.text; name < slice_end(names) && !result; name += strlen(name) + 1)
    result = visit(name, context);
  return result;
}

int sys_list_directory(const char *path, int (*visit)(const char *name, void *context),
                       void *context) {
  return file_is_fixed(path) ? list_fixed(path, visit, context) : list_afresh(path, visit, context);
}
