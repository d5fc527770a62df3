/* Counts the instructions that the hook adds to calls, by stepping through them: all that runs
 * inside the wrapper, less the call itself and the two marks. Each line has a name and a count. */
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
  const char *name;
  void *wrapper, *skipped[3];
} * shared;

static void announce(const char *name) {
  Dl_info library;
  dladdr((void *)MPI_Comm_rank, &library);
  shared->name = name;
  shared->wrapper = dlsym(RTLD_DEFAULT, name);
  shared->skipped[0] = dlsym(dlopen(library.dli_fname, RTLD_LAZY), name);
  shared->skipped[1] = dlsym(RTLD_DEFAULT, "tare_region_enter");
  shared->skipped[2] = dlsym(RTLD_DEFAULT, "tare_region_leave");
  raise(SIGUSR1);
}

/* The call is made twice, as the first may have to ask MPI about its handles. `after` ends it. */
#define STEP(after, function, ...) \
  (function(__VA_ARGS__), after, announce(#function), function(__VA_ARGS__), after)

static void make_calls(MPI_Comm ring, MPI_Datatype pair) {
  double out[8] = {0}, in[8];
  MPI_Request request;
  MPI_Status status;
#define SEND MPI_Send(out, 1, pair, 0, 0, ring)
#define RECEIVE MPI_Recv(in, 1, pair, 0, 0, ring, &status)
#define WAIT MPI_Wait(&request, &status)
  STEP((SEND, WAIT), MPI_Irecv, in, 1, pair, 0, 0, ring, &request);
  STEP((RECEIVE, WAIT), MPI_Isend, out, 1, pair, 0, 0, ring, &request);
  STEP(0, MPI_Waitall, 1, &request, &status);
  STEP(0, MPI_Sendrecv, out, 1, pair, 0, 0, in, 1, pair, 0, 0, ring, &status);
  STEP(0, MPI_Barrier, ring);
  STEP(0, MPI_Allreduce, out, in, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  STEP(0, MPI_Allgather, out, 1, pair, in, 1, pair, ring);
  STEP(0, MPI_Bcast, out, 1, pair, 0, ring);
  STEP(0, MPI_Gather, out, 1, pair, in, 1, pair, 0, ring);
  STEP(0, MPI_Scatter, out, 1, pair, in, 1, pair, 0, ring);
  STEP(0, MPI_Alltoall, out, 1, pair, in, 1, pair, ring);
  STEP(0, MPI_Neighbor_alltoall, out, 1, pair, in, 1, pair, ring);
  STEP(0, MPI_Neighbor_allgather, out, 1, pair, in, 1, pair, ring);
  MPI_Send_init(out, 1, pair, 0, 0, ring, &request);
  STEP((RECEIVE, WAIT), MPI_Start, &request);
  MPI_Request_free(&request);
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
  struct place place;
  do place = step(child);
  while (place.instruction != shared->wrapper);
  int count = 0;
  for (void *end = place.return_address; place.instruction != end; count++) {
    place = step(child);
    for (int i = 0; i < 3; i++)
      if (place.instruction == shared->skipped[i]) place = run_to(child, place.return_address);
  }
  printf("%s %d\n", shared->name, count);
}

int main(int argc, char **argv) {
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pid_t child = fork();
  if (child == 0) {
    if (ptrace(PTRACE_TRACEME, 0, 0, 0)) return CANNOT_TRACE;
    MPI_Comm ring;
    MPI_Datatype pair;
    MPI_Init(&argc, &argv);
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){1}, (int[]){1}, 0, &ring);
    MPI_Type_contiguous(2, MPI_DOUBLE, &pair);
    MPI_Type_commit(&pair);
    make_calls(ring, pair);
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
