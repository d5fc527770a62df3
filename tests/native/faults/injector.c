/* A seccomp filter turns system calls into SIGSYS, whose handler fails them or makes them again
 * from the one address that the filter lets through. The allocator is replaced by name. */
#include "injector.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#ifndef __has_feature
#define __has_feature(feature) 0 /* NOLINT(bugprone-reserved-identifier) */
#endif

#if __has_feature(thread_sanitizer) || defined(__SANITIZE_THREAD__) || \
    !(defined(__x86_64__) || defined(__aarch64__))
#define UNAVAILABLE 1
#elif __has_feature(address_sanitizer) || defined(__SANITIZE_ADDRESS__)
#define WITH_ASAN 1
#endif

static struct fault planned;
static volatile bool is_armed;
static long chances, blocks;

bool injector_arm(bool armed) {
  bool was_armed = is_armed;
  is_armed = armed;
  return was_armed;
}

long injector_chances(void) {
  return chances;
}

bool injector_refuses(void) {
  return planned.error == EPERM;
}

#ifdef UNAVAILABLE
const char *injector_obstacle(void) {
  return "faults are injected on x86-64 and arm64, without ThreadSanitizer";
}

bool injector_install(struct fault fault) {
  planned = fault;
  return false;
}

long injector_heap(void) {
  return blocks;
}
#else

const char *injector_obstacle(void) {
  return NULL;
}

/* The loader allocates before a sanitizer is ready. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

UNCHECKED static bool fails(enum fault_kind kind) {
  if (!is_armed || kind != planned.kind) return false;
  chances++;
  return planned.at && (planned.lasting ? chances >= planned.at : chances == planned.at);
}

#ifdef WITH_ASAN
#define REAL(name) __asm__("__interceptor_" name)
int install_hooks(void (*taken)(const void *, size_t),
                  void (*freed)(const void *)) __asm__("__sanitizer_install_malloc_and_free_hooks");

/* Its own strdup() and the like pass our malloc() by. Bytes would not do: asprintf() keeps a larger
 * block if it cannot get a smaller one. */
static long sanitizer_blocks;

UNCHECKED static void count_taken(const void *block, size_t size) {
  (void)size;
  sanitizer_blocks += block != NULL;
}

UNCHECKED static void count_freed(const void *block) {
  sanitizer_blocks -= block != NULL;
}

__attribute__((constructor)) static void watch_the_sanitizer(void) {
  if (!install_hooks(count_taken, count_freed)) abort();
}
#else
#define REAL(name) __asm__("__libc_" name)
#endif
void *real_malloc(size_t size) REAL("malloc");
void *real_calloc(size_t count, size_t size) REAL("calloc");
void *real_realloc(void *block, size_t size) REAL("realloc");
void real_free(void *block) REAL("free");

long injector_heap(void) {
#ifdef WITH_ASAN
  return sanitizer_blocks;
#else
  return blocks;
#endif
}

UNCHECKED static void *counted(void *block) {
  if (block)
    blocks++;
  else
    errno = ENOMEM;
  return block;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
UNCHECKED void *malloc(size_t size) {
  return counted(fails(FAULT_ALLOCATION) ? NULL : real_malloc(size));
}

UNCHECKED void *calloc(size_t count, size_t size) {
  return counted(fails(FAULT_ALLOCATION) ? NULL : real_calloc(count, size));
}

UNCHECKED void *realloc(void *block, size_t size) {
  if (fails(FAULT_ALLOCATION)) return counted(NULL);
  blocks -= block != NULL;
  return counted(real_realloc(block, size));
}

UNCHECKED void free(void *block) {
  blocks -= block != NULL;
  real_free(block);
}

/* Loading and initialising libpfm4 fail as a whole. Neither gets over a fault inside it. */
void *dlopen(const char *name, int flags) {
  if (fails(planned.kind)) return NULL;
  bool was_armed = injector_arm(false);
  void *(*real_dlopen)(const char *, int);
  *(void **)&real_dlopen = dlsym(RTLD_NEXT, "dlopen");
  void *handle = real_dlopen(name, flags);
  int (*initialize)(void);
  *(void **)&initialize = handle ? dlsym(handle, "pfm_initialize") : NULL;
  if (initialize) initialize();
  injector_arm(was_armed);
  return handle;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

long pass_syscall(long a, long b, long c, long d, long e, long f, long number);
extern const char passed_syscall[] __attribute__((visibility("hidden")));
#ifdef __x86_64__
__asm__(
    ".pushsection .text\n"
    "pass_syscall: mov 8(%rsp), %rax\nmov %rcx, %r10\nsyscall\n"
    ".globl passed_syscall\npassed_syscall: ret\n"
    ".popsection");
#define ARGUMENTS(m)                                                                \
  {                                                                                 \
    (m).gregs[REG_RDI], (m).gregs[REG_RSI], (m).gregs[REG_RDX], (m).gregs[REG_R10], \
        (m).gregs[REG_R8], (m).gregs[REG_R9]                                        \
  }
#define RESULT(m) (m).gregs[REG_RAX]
#else
__asm__(
    ".pushsection .text\n.balign 4\n"
    "pass_syscall: mov x8, x6\nsvc #0\n"
    ".globl passed_syscall\npassed_syscall: ret\n"
    ".popsection");
#define ARGUMENTS(m) \
  { (m).regs[0], (m).regs[1], (m).regs[2], (m).regs[3], (m).regs[4], (m).regs[5] }
#define RESULT(m) (m).regs[0]
#endif

static bool follows_open;

UNCHECKED static bool can_fail(long number, const long *arguments) {
  /* These ask whether a descriptor is still the library's, and a refusal means that it is not. */
  if ((number == SYS_fstat || number == SYS_newfstatat || number == SYS_fcntl) &&
      pass_syscall(arguments[0], F_GET_SEALS, 0, 0, 0, 0, SYS_fcntl) > F_SEAL_SEAL)
    return false;
  if (number == SYS_ioctl && (uint32_t)arguments[1] == PERF_EVENT_IOC_ID) return follows_open;
  /* At exit, a warning is the only way to report a fault. */
  if (number == SYS_writev && arguments[0] == STDERR_FILENO) return false;
#ifdef WITH_ASAN
  /* The sanitizer dies if it gets no memory for itself. */
  if (number == SYS_mmap && arguments[3] & MAP_ANONYMOUS && !(arguments[3] & MAP_POPULATE))
    return false;
#endif
  static int seen[512];
  return is_armed && seen[number % 512]++ < planned.most_alike;
}

UNCHECKED static void on_syscall(int signal_number, siginfo_t *info, void *context) {
  (void)signal_number;
  ucontext_t *user = context;
  long a[] = ARGUMENTS(user->uc_mcontext), number = info->si_syscall;
  /* The library makes no call that a filter would trap, so this one hides. */
  if (number == SYS_prctl && a[0] == PR_GET_SECCOMP) {
    RESULT(user->uc_mcontext) = 0;
    return;
  }
  RESULT(user->uc_mcontext) = can_fail(number, a) && fails(FAULT_SYSCALL)
                                  ? -planned.error
                                  : pass_syscall(a[0], a[1], a[2], a[3], a[4], a[5], number);
  follows_open = number == SYS_perf_event_open && (long)RESULT(user->uc_mcontext) >= 0;
}

#define LOAD(field, offset) \
  BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field) + (offset))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define ALLOW_IF(value) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (value), 0, 1), ALLOW

bool injector_install(struct fault fault) {
  planned = fault;
  if (fault.kind != FAULT_SYSCALL) return true;
  struct sock_filter filter[] = {
      LOAD(instruction_pointer, 0), ALLOW_IF((uint32_t)(uintptr_t)passed_syscall), LOAD(nr, 0),
      /* Those that cannot fail, and those that cannot be made from a handler. */
      ALLOW_IF(SYS_close), ALLOW_IF(SYS_munmap), ALLOW_IF(SYS_getpid), ALLOW_IF(SYS_gettid),
      ALLOW_IF(SYS_clock_gettime), ALLOW_IF(SYS_futex), ALLOW_IF(SYS_brk), ALLOW_IF(SYS_exit_group),
      ALLOW_IF(SYS_rt_sigreturn), ALLOW_IF(SYS_rt_sigprocmask), ALLOW_IF(SYS_clone),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP)};
  struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
  struct sigaction action = {.sa_sigaction = on_syscall, .sa_flags = SA_SIGINFO};
  sigfillset(&action.sa_mask);
  return sigaction(SIGSYS, &action, NULL) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}
#endif
