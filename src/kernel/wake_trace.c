#include "kernel/wake_trace.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/mount.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernel/host.h"
#include "kernel/seccomp.h"
#include "kernel/syscalls.h"

#define FIRST_PID_NAMESPACE 0xeffffffcU

static ssize_t read_format(const char *root, char *text, size_t size) {
  char path[96];
  snprintf(path, sizeof path, "%s/events/sched/sched_waking/format", root);
  return sys_read_file(path, text, size);
}

/* The mount is attached nowhere, so nobody else sees it, and it goes with its descriptor. */
static ssize_t read_format_unmounted(char *text, size_t size) {
  if (!(host_capabilities() >> CAP_SYS_ADMIN & 1) || seccomp_has_filter()) return -EPERM;
  int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC), mount = -1;
  if (context < 0) return -errno;
  if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
    mount = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
  close(context);
  if (mount < 0) return -ENODEV;
  char root[32];
  snprintf(root, sizeof root, "/proc/self/fd/%d", mount);
  ssize_t length = read_format(root, text, size);
  close(mount);
  return length;
}

static uint64_t number_after(const char *text, const char *label) {
  const char *at = text ? strstr(text, label) : NULL;
  return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

bool wake_trace_find(struct wake_trace *trace) {
  struct stat space;
  char text[2048];
  if (stat("/proc/self/ns/pid", &space) == 0 && space.st_ino != FIRST_PID_NAMESPACE) return false;
  ssize_t length = read_format("/sys/kernel/tracing", text, sizeof text);
  if (length == -ENOENT) length = read_format_unmounted(text, sizeof text);
  if (length <= 0) return false;
  *trace = (struct wake_trace){number_after(text, "\nID:"),
                               number_after(strstr(text, "field:pid_t pid;"), "offset:")};
  return trace->id && trace->tid_offset;
}

pid_t wake_trace_read(const struct wake_trace *trace, const void *entry, size_t size,
                      bool *by_interrupt) {
  enum { FLAGS_OFFSET = 2, HARD_IRQ = 0x08, SOFT_IRQ = 0x10, NMI = 0x40 };
  const unsigned char *bytes = entry;
  pid_t tid;
  if (size < trace->tid_offset + sizeof tid) return 0;
  memcpy(&tid, bytes + trace->tid_offset, sizeof tid);
  *by_interrupt = bytes[FLAGS_OFFSET] & (HARD_IRQ | SOFT_IRQ | NMI);
  return tid;
}
