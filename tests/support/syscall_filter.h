// Seccomp filters, for a test's child process: they cannot be taken off.
#ifndef TARE_TESTS_SYSCALL_FILTER_H
#define TARE_TESTS_SYSCALL_FILTER_H

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace support {

inline bool filter_syscall(uint32_t number, uint32_t if_equal, uint32_t otherwise) {
  std::array<sock_filter, 4> code{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, if_equal),
      BPF_STMT(BPF_RET | BPF_K, otherwise),
  }};
  const sock_fprog program{code.size(), code.data()};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

inline bool make_syscall_fail(uint32_t number, int error) {
  return filter_syscall(number, SECCOMP_RET_ERRNO | error, SECCOMP_RET_ALLOW);
}

// From here on, any system call but _exit() ends the process with SIGSYS.
inline bool forbid_syscalls() {
  return prctl(PR_SET_DUMPABLE, 0) == 0 &&  // no core file
         filter_syscall(SYS_exit_group, SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
}

}  // namespace support

#endif
