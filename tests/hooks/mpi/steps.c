/* Counts the instructions that the hook adds to calls, by stepping through them: all that runs
 * inside the wrapper, less the call itself and the two marks. Each line has a label, the hook's own
 * instructions, those of tare_region_add_bytes(), and those in which MPI answers its queries. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <mpi.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__
#define WITH_BREAKPOINT(code) (((code) & ~0xffL) | 0xcc)
#define COUNTER rip
#else
#define WITH_BREAKPOINT(code) (((code) & ~0xffffffffL) | 0xd4200000)
#define COUNTER pc
#endif

enum { CANNOT_TRACE = 77 };

static struct {
  const char *label;
  void *wrapper, *skipped[3], *add_bytes, *queries[4];
} * shared;

static void announce(const char *label, const char *name) {
  Dl_info library;
  dladdr((void *)MPI_Comm_rank, &library);
  shared->label = label;
  shared->wrapper = dlsym(RTLD_DEFAULT, name);
  shared->skipped[0] = dlsym(dlopen(library.dli_fname, RTLD_LAZY), name);
  shared->skipped[1] = dlsym(RTLD_DEFAULT, "tare_region_enter");
  shared->skipped[2] = dlsym(RTLD_DEFAULT, "tare_region_leave");
  shared->add_bytes = dlsym(RTLD_DEFAULT, "tare_region_add_bytes");
  const char *queries[] = {"PMPI_Type_size_x", "PMPI_Comm_rank", "PMPI_Comm_size",
                           "PMPI_Comm_test_inter"};
  for (int i = 0; i < 4; i++) shared->queries[i] = dlsym(RTLD_DEFAULT, queries[i]);
  raise(SIGUSR1);
}

#define STEP(label, function, ...) \
  (is_warm ? announce(#function label, #function) : (void)0, function(__VA_ARGS__))

static void make_calls(int is_warm, MPI_Comm copy, MPI_Datatype pair) {
  double out[4] = {0}, in[4];
  MPI_Request requests[2];
  MPI_Status statuses[2];
  STEP("", MPI_Irecv, in, 4, MPI_DOUBLE, 0, 0, copy, &requests[0]);
  STEP("", MPI_Isend, out, 4, MPI_DOUBLE, 0, 0, copy, &requests[1]);
  STEP("", MPI_Waitall, 2, requests, statuses);
  STEP("", MPI_Sendrecv, out, 4, MPI_DOUBLE, 0, 0, in, 4, MPI_DOUBLE, 0, 0, copy, statuses);
  STEP(" of a derived type", MPI_Allgather, out, 1, pair, in, 1, pair, copy);
  STEP("", MPI_Barrier, copy);
  STEP("", MPI_Allreduce, out, in, 4, MPI_DOUBLE, MPI_SUM, copy);
  STEP("", MPI_Bcast, out, 4, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  STEP(" on a copy", MPI_Bcast, out, 4, MPI_DOUBLE, 0, copy);
  STEP("", MPI_Alltoall, out, 4, MPI_DOUBLE, in, 4, MPI_DOUBLE, MPI_COMM_WORLD);
  STEP(" on a copy", MPI_Alltoall, out, 4, MPI_DOUBLE, in, 4, MPI_DOUBLE, copy);
  MPI_Irecv(in, 4, MPI_DOUBLE, 0, 0, copy, &requests[0]);
  MPI_Send_init(out, 4, MPI_DOUBLE, 0, 0, copy, &requests[1]);
  STEP("", MPI_Start, &requests[1]);
  MPI_Waitall(2, requests, statuses);
  MPI_Request_free(&requests[1]);
}

struct place {
  void *instruction, *return_address; /* the latter only at a function's first instruction */
};

static struct place step(pid_t child) {
  struct user_regs_struct registers;
  int status;
  if (ptrace(PTRACE_SINGLESTEP, child, 0, 0) || waitpid(child, &status, 0) != child ||
      ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &(struct iovec){&registers, sizeof registers}))
    exit(1);
#ifdef __x86_64__
  return (struct place){(void *)registers.rip,
                        (void *)ptrace(PTRACE_PEEKDATA, child, registers.rsp, 0)};
#else
  return (struct place){(void *)registers.pc, (void *)registers.regs[30]};
#endif
}

static struct place step_to(pid_t child, const void *instruction, int *steps) {
  struct place place;
  do place = step(child), ++*steps;
  while (place.instruction != instruction);
  return place;
}

/* Steps are slow, so a call that is not counted runs up to a breakpoint. */
static struct place run_to(pid_t child, void *instruction) {
  long code = ptrace(PTRACE_PEEKTEXT, child, instruction, 0);
  struct user_regs_struct registers;
  struct iovec all = {&registers, sizeof registers};
  if (ptrace(PTRACE_POKETEXT, child, instruction, WITH_BREAKPOINT(code)) ||
      ptrace(PTRACE_CONT, child, 0, 0) || waitpid(child, NULL, 0) != child ||
      ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &all))
    exit(1);
  registers.COUNTER = (uintptr_t)instruction;
  if (ptrace(PTRACE_POKETEXT, child, instruction, code) ||
      ptrace(PTRACE_SETREGSET, child, NT_PRSTATUS, &all))
    exit(1);
  return (struct place){instruction, NULL};
}

static void count_one_call(pid_t child) {
  int before = 0, own = 0, adding = 0, answering = 0;
  struct place place = step_to(child, shared->wrapper, &before);
  for (void *end = place.return_address; place.instruction != end; own++) {
    place = step(child);
    for (int i = 0; i < 3; i++)
      if (place.instruction == shared->skipped[i]) place = run_to(child, place.return_address);
    if (place.instruction == shared->add_bytes)
      place = step_to(child, place.return_address, &adding);
    for (int i = 0; i < 4; i++)
      if (place.instruction == shared->queries[i])
        place = step_to(child, place.return_address, &answering);
  }
  printf("%s\t%d\t%d\t%d\n", shared->label, own, adding, answering);
}

int main(int argc, char **argv) {
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pid_t child = fork();
  if (child == 0) {
    if (ptrace(PTRACE_TRACEME, 0, 0, 0)) return CANNOT_TRACE;
    MPI_Comm copy;
    MPI_Datatype pair;
    MPI_Init(&argc, &argv);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Type_contiguous(2, MPI_DOUBLE, &pair);
    MPI_Type_commit(&pair);
    make_calls(0, copy, pair);
    make_calls(1, copy, pair);
    return MPI_Finalize();
  }
  int status;
  while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
    int is_announcement = WSTOPSIG(status) == SIGUSR1;
    if (is_announcement) count_one_call(child);
    ptrace(PTRACE_CONT, child, 0, is_announcement ? 0L : (long)WSTOPSIG(status));
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
