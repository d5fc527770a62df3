#include "sampling/cost_store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "kernel/cpu.h"
#include "kernel/syscalls.h"
#include "sampling/rings.h"
#include "support/error.h"
#include "support/folders.h"
#include "support/hash.h"

enum { KEY_SIZE = 512 };

/* As it is on disk. It never leaves its machine, so the byte order is the machine's. */
struct stored_costs {
  char key[KEY_SIZE];
  struct tare_costs costs;
  uint64_t checksum;
};

const char *calibration_event(const struct tare_sampling *sampling) {
  if (sampling->mechanism == TARE_BY_TIMER) return "cpu-clock";
  bool is_kernels = sampling->type == PERF_TYPE_SOFTWARE ||
                    sampling->type == PERF_TYPE_TRACEPOINT ||
                    sampling->type == PERF_TYPE_BREAKPOINT;
  return is_kernels ? "page-faults" : "cycles";
}

static void make_key(const struct tare_sampling *sampling, char key[KEY_SIZE]) {
  struct utsname system = {0};
  char cpu[CPU_TEXT_SIZE], hypervisor[CPU_TEXT_SIZE];
  struct cpu_identity identity = arch_cpu_identity(0);
  uname(&system);
  arch_cpu_name(cpu);
  arch_hypervisor(hypervisor);
  memset(key, 0, KEY_SIZE);
  snprintf(key, KEY_SIZE,
           "tare costs 2\n%s %u %u %s %s\n%s %s\n%s by %s, fields %" PRIx64 " %" PRIx64 " %" PRIu64
           "%s\n",
           identity.vendor, identity.family, identity.model, cpu, hypervisor, system.release,
           system.version, calibration_event(sampling), tare_mechanism_name(sampling->mechanism),
           sampling->sample_type,
           sampling->flags & (TARE_SAMPLE_REGISTERS | TARE_SAMPLE_TAG | TARE_SAMPLE_KERNEL),
           sampling->stack_bytes, rings_may_be_on_cpus() ? ", also on CPUs" : "");
}

static bool make_path(const char key[KEY_SIZE], char path[PATH_MAX]) {
  const char *cache = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
  bool has_cache = cache && cache[0] == '/';
  if (!has_cache && (!home || home[0] != '/')) return false;
  return snprintf(path, PATH_MAX, "%s%s/tare/costs-%016" PRIx64, has_cache ? cache : home,
                  has_cache ? "" : "/.cache", hash_bytes(key, KEY_SIZE)) < PATH_MAX;
}

bool calibration_load(const struct tare_sampling *sampling, struct tare_costs *costs) {
  char key[KEY_SIZE], path[PATH_MAX], bytes[sizeof(struct stored_costs) + 2];
  struct stored_costs stored;
  make_key(sampling, key);
  if (!make_path(key, path) || sys_read_file(path, bytes, sizeof bytes) != sizeof stored)
    return false;
  memcpy(&stored, bytes, sizeof stored);
  if (memcmp(stored.key, key, KEY_SIZE) != 0 || stored.costs.point_count > TARE_MAX_FIT_POINTS ||
      stored.checksum != hash_bytes(&stored, offsetof(struct stored_costs, checksum)))
    return false;
  *costs = stored.costs;
  return true;
}

void calibration_forget(const struct tare_sampling *sampling) {
  char key[KEY_SIZE], path[PATH_MAX];
  make_key(sampling, key);
  if (make_path(key, path)) unlink(path);
}

int calibration_store(const struct tare_sampling *sampling, const struct tare_costs *costs) {
  struct stored_costs stored = {.costs = *costs};
  char path[PATH_MAX], draft[PATH_MAX + 8];
  make_key(sampling, stored.key);
  stored.checksum = hash_bytes(&stored, offsetof(struct stored_costs, checksum));
  if (!make_path(stored.key, path))
    return fail(-ENOENT,
                "the calibration is not kept, as neither XDG_CACHE_HOME nor HOME names a folder.");
  char *name = strrchr(path, '/');
  *name = '\0';
  make_folders(path, 0700);
  *name = '/';
  snprintf(draft, sizeof draft, "%s.XXXXXX", path);
  int fd = mkostemp(draft, O_CLOEXEC), error = fd < 0 ? -errno : 0;
  errno = ENOSPC;
  if (!error && (write(fd, &stored, sizeof stored) != sizeof stored || rename(draft, path) < 0)) {
    error = -errno;
    unlink(draft);
  }
  if (fd >= 0) close(fd);
  return error
             ? fail(error,
                    "cannot keep the calibration in %s: %s. Set XDG_CACHE_HOME to another folder.",
                    path, strerror(-error))
             : 0;
}
