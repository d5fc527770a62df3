/* Single-steps a child, and prints how many instructions a hook adds to one round of its calls.
 * Those are the hook's own, and all that it calls in libc and libtare but the marks themselves.
 * The marks are replaced here, as each step would make them refresh the counters at length.
 *
 * The hook is the one that is preloaded. OpenMP's is stepped in the starter, or else in a worker if
 * the argument is "worker". */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <omp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_TRACE = 77, WARM_ROUNDS = 3 };

static int ready[2];
/* 23 bytes, far from a page's end, near which libc compares strings more slowly. */
static const char label[] __attribute__((aligned(4096))) = "CalcForceForNodes::hour";

#define EMPTY_MARK(name)         \
  int name(const void *region) { \
    return !region;              \
  }
EMPTY_MARK(tare_region_begin)
EMPTY_MARK(tare_region_end)
EMPTY_MARK(tare_region_enter)
EMPTY_MARK(tare_region_leave)

static __attribute__((noinline, noclone)) void tick(void) {
  static int rounds;
  if (++rounds != WARM_ROUNDS) return;
  pid_t thread = (pid_t)syscall(SYS_gettid);
  if (write(ready[1], &thread, sizeof thread) < 0) _exit(1);
}

static void run_rounds(const char *kind) {
  void (*begin)(const char *, uint32_t, uint64_t *) =
      dlsym(RTLD_DEFAULT, "kokkosp_begin_parallel_for");
  void (*end)(uint64_t) = dlsym(RTLD_DEFAULT, "kokkosp_end_parallel_for");
  int (*start)(const char *) = dlsym(RTLD_DEFAULT, "likwid_markerStartRegion");
  int (*stop)(const char *) = dlsym(RTLD_DEFAULT, "likwid_markerStopRegion");
  int (*begin_region)(const char *) = dlsym(RTLD_NEXT, "tare_region_begin");
  int traced = strcmp(kind, "worker") == 0;
  begin_region("step");
  for (uint64_t id;;) {
    if (begin) {
      begin(label, 0, &id), tick(), end(id);
    } else if (start) {
      start(label), tick(), stop(label);
    } else {
#pragma omp parallel num_threads(2)
      if (omp_get_thread_num() == traced) tick();
    }
  }
}

static uintptr_t step(pid_t thread) {
  struct user_regs_struct registers;
  struct iovec vector = {&registers, sizeof registers};
  if (ptrace(PTRACE_SINGLESTEP, thread, 0, 0) < 0 || waitpid(thread, NULL, __WALL) < 0 ||
      ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &vector) < 0)
    _exit(1);
#ifdef __x86_64__
  return registers.rip;
#else
  return registers.pc;
#endif
}

static int count_a_round(pid_t thread) {
  while (step(thread) != (uintptr_t)tick) {
  }
  int count = 0;
  bool counting = false;
  for (uintptr_t at, page = 0; (at = step(thread)) != (uintptr_t)tick; count += counting) {
    if (at / 4096 == page) continue;
    page = at / 4096;
    Dl_info place;
    if (!dladdr((void *)at, &place)) continue;
    const char *file = place.dli_fname;
    if (strstr(file, "libtare.so") || strstr(file, "tare-hooks/"))
      counting = true;
    else if (!strstr(file, "libc.so") && !strstr(file, "ld-linux") && !strstr(file, "vdso"))
      counting = false;
  }
  return count;
}

int main(int count, char **words) {
  if (count != 2 || pipe(ready) < 0) return 2;
  pid_t child = fork(), thread;
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    run_rounds(words[1]);
  }
  close(ready[1]);
  if (read(ready[0], &thread, sizeof thread) != sizeof thread) return 1;
  if (ptrace(PTRACE_SEIZE, thread, 0, 0) < 0) return CANNOT_TRACE;
  ptrace(PTRACE_INTERRUPT, thread, 0, 0);
  waitpid(thread, NULL, __WALL);
  printf("%d\n", count_a_round(thread));
  return 0;
}
