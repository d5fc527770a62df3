/* Reads files by bare system calls, for syscalls.c and for seccomp.c, which it asks first. Each
 * returns a negative errno on failure. */
#ifndef TARE_KERNEL_RAW_FILES_H
#define TARE_KERNEL_RAW_FILES_H

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Not libc's read(), which is a cancellation point and one more call to return from. */
static inline ssize_t raw_read(int fd, void *buffer, size_t size) {
#if defined(__x86_64__) && defined(__LP64__)
  long result = SYS_read;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"((long)fd), "S"(buffer), "d"(size)
                   : "rcx", "r11", "memory");
  return result;
#else
  long result = syscall(SYS_read, fd, buffer, size);
  return result < 0 ? -errno : result;
#endif
}

/* Nor are these two, so a cancelled thread leaves no descriptor open and no lock held. */
static inline int raw_open(const char *path, int flags) {
  long fd = syscall(SYS_openat, AT_FDCWD, path, O_CLOEXEC | O_LARGEFILE | flags); /* read-only */
  return fd < 0 ? -errno : (int)fd;
}

static inline void raw_close(int fd) {
  syscall(SYS_close, fd);
}

enum { ONE_VALUE_BYTES = 32 };

/* Reads at most size - 1 bytes and ends them with a NUL. Returns their number. */
static inline ssize_t raw_read_file(const char *path, char *text, size_t size) {
  int fd = raw_open(path, 0);
  if (fd < 0) return fd;
  size_t length = 0;
  ssize_t got = 0;
  while (length + 1 < size && (got = raw_read(fd, text + length, size - 1 - length)) > 0) {
    length += (size_t)got;
    if (size <= ONE_VALUE_BYTES) break; /* it arrives whole, which saves asking for the end */
  }
  ssize_t result = got < 0 ? got : (ssize_t)length;
  raw_close(fd);
  text[length] = '\0';
  return result;
}

#endif
