// Single-steps each kernel of `tare doctor --validate`, and prints what it claims beside the
// addresses that it ran. Given "answers PRESET DESCRIPTION", it prints those instead.
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "doctor/validation/answers.cpp"
#include "doctor/validation/arena.cpp"
#include "doctor/validation/kernels.cpp"
#include "doctor/validation/loops_arm64.cpp"
#include "doctor/validation/loops_x86.cpp"
#include "doctor/validation/memory_answers.cpp"

namespace {

using namespace tare::cli::validation;

unsigned long long address_in(pid_t child) {
  constexpr long general_registers = 1;  // NT_PRSTATUS
  user_regs_struct registers{};
  iovec place = {&registers, sizeof registers};
  if (ptrace(PTRACE_GETREGSET, child, general_registers, &place) < 0) std::abort();
#ifdef __x86_64__
  return registers.rip;
#else
  return registers.pc;
#endif
}

// From the loop's first instruction to the end of the process.
void print_steps(Loop loop, uint64_t turns, Walk walk) {
  constexpr int cannot_trace = 77;
  const pid_t child = fork();
  if (child == 0) {
    if (ptrace(PTRACE_TRACEME, 0, 0, 0) < 0) _exit(cannot_trace);
    kill(getpid(), SIGSTOP);
    loop(turns, walk);
    _exit(0);
  }
  int status = 0;
  bool has_begun = false;
  while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
    if (WSTOPSIG(status) != SIGSTOP && WSTOPSIG(status) != SIGTRAP) std::abort();
    const unsigned long long address = address_in(child);
    has_begun = has_begun || address == reinterpret_cast<uintptr_t>(loop);
    if (has_begun) printf(" %llx", address);
    ptrace(PTRACE_SINGLESTEP, child, 0, 0);
  }
  if (status != 0) std::exit(WEXITSTATUS(status) == cannot_trace ? cannot_trace : 1);
}

void print_kernel(const Kernel &kernel) {
  const Turn &turn = kernel.turn;
  const uint64_t turns = turn.mispredicted > 0 ? 200 : 2;
  // Only the addresses of the code matter, so a few slots do.
  Arena arena(8, 64, Arena::Pages::small,
              turn.access == Access::fetch ? loops_of_this_cpu().return_code : "");
  printf("%s turns=%d instructions=%g taken=%g not_taken=%g unconditional=%g", kernel.name.c_str(),
         static_cast<int>(turns), turn.instructions, turn.taken, turn.not_taken,
         turn.unconditional);
  printf(" loads=%g stores=%g", turn.access == Access::load ? turn.accesses : 0,
         turn.access == Access::store ? turn.accesses : 0);
  for (const char *name : {"SP_OPS", "DP_OPS"}) {
    const std::optional<Answer> answer = answer_for({name, "", ""}, kernel);
    printf(" %s=%g", name, answer ? answer->least : 0);
  }
  for (const uint64_t length : {turns, 2 * turns}) {
    printf(" |");
    print_steps(kernel.loop, length, *arena.walk());
  }
  printf("\n");
}

}  // namespace

int main(int count, char **words) {
  const Caches caches = {64, 32 << 10, 32 << 10, 1 << 20, 32 << 20};
  for (const Kernel &kernel : make_kernels(caches, false)) {
    if (count < 4) {
      if (kernel.purpose != Purpose::sleep) print_kernel(kernel);
    } else if (const auto answer = answer_for({words[2], words[3], ""}, kernel)) {
      printf("%s %g\n", kernel.name.c_str(), answer->least);
    }
  }
}
