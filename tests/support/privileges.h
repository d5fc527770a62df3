// Ways for a test's child process to give up what it is allowed.
#ifndef TARE_TESTS_PRIVILEGES_H
#define TARE_TESTS_PRIVILEGES_H

#include <grp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <string>

#include "outside_counter.h"

namespace support {

inline int kernel_setting(const std::string &name) {
  int value = 0;
  std::ifstream("/proc/sys/kernel/" + name) >> value;
  return value;
}

// Makes root an ordinary user; false if it cannot. Locked memory is charged by user, so the id
// differs between tests that run at the same time.
inline bool drop_privileges() {
  if (geteuid() != 0) return true;
  const auto id = static_cast<uid_t>(61'000 + getpid() % 4'000);
  return setgroups(0, nullptr) == 0 && setgid(id) == 0 && setuid(id) == 0 &&
         prctl(PR_SET_DUMPABLE, 1) == 0;  // or /proc/self would stay root's
}

inline bool lower_limit(decltype(RLIMIT_NOFILE) resource, rlim_t value) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = value;
  return setrlimit(resource, &limit) == 0;
}

// Maps rings until not one more page is allowed; false if the kernel sets this user no limit.
inline bool use_up_locked_memory() {
  if (!drop_privileges() || !lower_limit(RLIMIT_MEMLOCK, 0)) return false;
  const auto page_size = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const long allowance_kb = kernel_setting("perf_event_mlock_kb") * sysconf(_SC_NPROCESSORS_ONLN);
  size_t data_pages = 128;
  for (size_t mapped = 0; mapped <= static_cast<size_t>(allowance_kb) * 1024;) {
    const auto event = OutsideCounter::software(PERF_COUNT_SW_DUMMY);
    const size_t size = (data_pages + 1) * page_size;
    if (mmap(nullptr, size, PROT_READ, MAP_SHARED, event.fd(), 0) != MAP_FAILED) {
      mapped += size;
    } else if (data_pages == 0) {
      return errno == EPERM;
    } else {
      data_pages /= 2;
    }
  }
  return false;
}

}  // namespace support

#endif
