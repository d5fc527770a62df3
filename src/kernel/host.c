#include "kernel/host.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "kernel/pmu_folders.h"
#include "kernel/syscalls.h"
#include "support/text.h"

/* Without snprintf() and strtol(), whose pages would add a quarter to the first tare_open(). */
long host_setting(const char *name, long otherwise) {
  char path[128], text[32];
  TEXT_JOIN(path, "/proc/sys/kernel/", name);
  if (sys_read_file(path, text, sizeof text) < 0) return otherwise;
  struct slice digits = slice_trim(slice_of(text));
  bool negative = slice_skip(&digits, "-");
  uint64_t value;
  if (!slice_to_integer(digits, 10, &value)) return otherwise;
  return negative ? -(long)value : (long)value;
}

static int is_core_pmu(const char *name, void *unused) {
  (void)unused;
  char path[512], text[8];
  /* Where there may be several types of core, each PMU lists its CPUs. */
  snprintf(path, sizeof path, HOST_PMU_DIRECTORY "/%s/cpus", name);
  return strcmp(name, "cpu") == 0 || sys_read_file(path, text, sizeof text) >= 0;
}

bool host_may_have_core_pmu(void) {
  return sys_list_directory(HOST_PMU_DIRECTORY, is_core_pmu, NULL) != 0;
}

uint64_t host_capabilities(void) {
  struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {{0}};
  syscall(SYS_capget, &header, data);
  return (uint64_t)data[1].effective << 32 | data[0].effective;
}

pid_t host_thread_id(void) {
  return (pid_t)syscall(SYS_gettid);
}

/* The kernel fetches the mask before it refuses the unknown action. Address 0 would be no mask. */
bool host_can_read(uintptr_t address) {
  uintptr_t word = address - address % sizeof(uint64_t);
  return word &&
         !(syscall(SYS_rt_sigprocmask, -1L, word, NULL, sizeof(uint64_t)) < 0 && errno == EFAULT);
}

int64_t host_own_switches(void) {
  struct rusage usage;
  return getrusage(RUSAGE_THREAD, &usage) < 0 ? -errno : (int64_t)usage.ru_nvcsw + usage.ru_nivcsw;
}

void host_be_switched_out(void) {
  int64_t switches = host_own_switches();
  do nanosleep(&(struct timespec){.tv_nsec = switches < 0 ? 1000000 : 1000}, NULL);
  while (switches >= 0 && host_own_switches() == switches);
}

int host_thread_switches(pid_t thread, uint64_t *switches) {
  static const char key[] = "voluntary_ctxt_switches:"; /* also ends the nonvoluntary line's key */
  char path[64], text[8192];
  snprintf(path, sizeof path, "/proc/self/task/%d/status", thread);
  ssize_t length = sys_read_file(path, text, sizeof text);
  if (length < 0) return (int)length;
  const char *first = strstr(text, key), *second = first ? strstr(first + 1, key) : NULL;
  if (!second) return -ENODATA;
  *switches = strtoull(first + strlen(key), NULL, 10) + strtoull(second + strlen(key), NULL, 10);
  return 0;
}

uint64_t host_clock_ns(clockid_t clock) {
  struct timespec now = {0};
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
