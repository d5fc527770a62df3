/* Every request that libtare makes of the perf subsystem, sysfs and procfs, but for seccomp.c's.
 * Tests link their own versions in place of syscalls.c. Each returns a negative errno on failure.
 */
#ifndef TARE_KERNEL_SYSCALLS_H
#define TARE_KERNEL_SYSCALLS_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* A pid below -1 stands for a cgroup, by a descriptor of its directory. Applied to such a pid,
 * this gives the descriptor back. */
static inline pid_t pid_of_cgroup(int fd) {
  return -2 - fd;
}

static inline bool pid_is_cgroup(pid_t pid) {
  return pid < -1;
}

/* Returns a descriptor that closes on exec. Once the program has closed it, a read or an ioctl
 * gives -EBADF, and none of these calls touches the file that has its number by then. */
int sys_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd);
ssize_t sys_perf_read(int fd, void *buffer, size_t size);
int sys_perf_ioctl(int fd, unsigned long request, uintptr_t argument);
/* Maps the event's page, and the ring behind it if `size` is more than a page. */
int sys_perf_map(int fd, size_t size, void **mapping);
/* The same for a ring whose records nobody reads, and which the kernel overwrites. */
int sys_perf_map_unread(int fd, size_t size, void **mapping);
/* Opens an event on the calling thread, and keeps only its page. NULL on failure. It takes no share
 * of the descriptors, and is async-signal-safe. */
void *sys_perf_map_alone(struct perf_event_attr *attr);
void sys_perf_unmap(void *mapping, size_t size);
void sys_perf_close(int fd);

/* Reads at most size - 1 bytes and ends them with a NUL. Returns their number. */
ssize_t sys_read_file(const char *path, char *text, size_t size);
/* Visits each entry but the hidden ones. Stops at a visit that returns nonzero, and returns that.
 */
int sys_list_directory(const char *path, int (*visit)(const char *name, void *context),
                       void *context);

#endif
