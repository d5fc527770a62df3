#include "model/cpu.h"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <utility>

#include "model/kernel.h"

// In assembly so that nothing but the call is stepped, and so that pushfq overwrites no red zone.
extern "C" {
int sim_call_stepped(tare_set *set, int64_t *values, sim::Call call, uint64_t flags);
extern const uint8_t sim_call_returned[];
uint64_t sim_clear_trap_flag();
void sim_set_flags(uint64_t flags);

extern const uint8_t __executable_start[], etext[];  // from the linker
}
asm(R"(
  .pushsection .text
sim_call_stepped:
  push %rax
  pushfq
  or %rcx, (%rsp)
  popfq
  call *%rdx
sim_call_returned:
  pop %rdx
  ret

sim_clear_trap_flag:
  pushfq
  mov (%rsp), %rax
  andq $~0x100, (%rsp)
  popfq
  and $0x100, %eax
  ret

sim_set_flags:
  pushfq
  or %rdi, (%rsp)
  popfq
  ret
  .popsection
)");

namespace sim {
namespace {

constexpr greg_t kTrapFlag = 0x100;

// An int3 in place of an instruction's first byte, where the host lets code be written.
class Breakpoint {
 public:
  void plant(const uint8_t *instruction) {
    auto *code = const_cast<uint8_t *>(instruction);
    if (!protect(code, PROT_READ | PROT_WRITE | PROT_EXEC)) return;
    code_ = code;
    original_ = std::exchange(*code, kInt3);
  }

  void remove() {
    if (!code_) return;
    *code_ = original_;
    protect(std::exchange(code_, nullptr), PROT_READ | PROT_EXEC);
  }

  bool is_planted() const { return code_ != nullptr; }

 private:
  static constexpr uint8_t kInt3 = 0xcc;

  static bool protect(uint8_t *code, int protection) {
    return mprotect(code - reinterpret_cast<uintptr_t>(code) % getpagesize(), 1, protection) == 0;
  }

  uint8_t *code_ = nullptr;
  uint8_t original_ = 0;
};

Breakpoint breakpoint;
const std::function<bool(Boundary)> *visitor = nullptr;
size_t next_boundary = 0;
volatile sig_atomic_t probing = 0;
struct sigaction earlier_fault_action;

greg_t *registers_of(void *context) {
  return static_cast<ucontext_t *>(context)->uc_mcontext.gregs;
}

const uint8_t *next_instruction(const greg_t *registers) {
  return reinterpret_cast<const uint8_t *>(registers[REG_RIP]);
}

void at_boundary(greg_t *registers) {
  const int saved_errno = errno;
  const uint8_t *next = next_instruction(registers);
  if (!visitor || !(*visitor)({next_boundary++, next}) || next == sim_call_returned) {
    visitor = nullptr;
    registers[REG_EFL] &= ~kTrapFlag;
  }
  errno = saved_errno;
}

void on_trap(int /*signal*/, siginfo_t * /*info*/, void *context) {
  greg_t *registers = registers_of(context);
  if (breakpoint.is_planted()) {
    breakpoint.remove();
    registers[REG_RIP] -= 1;
    registers[REG_EFL] |= kTrapFlag;
  }
  at_boundary(registers);
}

void on_fault(int /*signal*/, siginfo_t *info, void *context) {
  greg_t *registers = registers_of(context);
  const uint8_t *code = next_instruction(registers);
  if (info->si_code == SI_KERNEL && *code == 0x3e) code++;  // the library's prefix
  if (info->si_code != SI_KERNEL || code[0] != 0x0f || code[1] != 0x33) {
    // A real crash. It happens again on return, and is then reported as usual.
    sigaction(SIGSEGV, &earlier_fault_action, nullptr);
    return;
  }
  const uint64_t value =
      probing ? 0 : Kernel::current().rdpmc(static_cast<uint32_t>(registers[REG_RCX]));
  probing = 0;
  registers[REG_RAX] = static_cast<greg_t>(value & UINT32_MAX);
  registers[REG_RDX] = static_cast<greg_t>(value >> 32);
  registers[REG_RIP] = reinterpret_cast<greg_t>(code + 2);
  // The CPU never finished this instruction, so it gives no trap for the boundary after it.
  if (registers[REG_EFL] & kTrapFlag) at_boundary(registers);
}

}  // namespace

void install_trap_handlers() {
  struct sigaction action = {};
  struct sigaction earlier = {};
  action.sa_flags = SA_SIGINFO | SA_NODEFER;  // a visitor may itself use rdpmc
  action.sa_sigaction = on_trap;
  sigaction(SIGTRAP, &action, nullptr);
  action.sa_sigaction = on_fault;
  sigaction(SIGSEGV, &action, &earlier);
  if (earlier.sa_sigaction != on_fault) earlier_fault_action = earlier;
}

bool rdpmc_faults() {
  install_trap_handlers();
  probing = 1;
  asm volatile("rdpmc" : : "c"(0) : "rax", "rdx", "memory");
  const bool faulted = probing == 0;
  probing = 0;
  return faulted;
}

bool Boundary::is_last() const {
  return next == sim_call_returned;
}

bool Boundary::is_in_program() const {
  return next >= __executable_start && next < etext;
}

int step_through(Call call, tare_set *set, int64_t *values,
                 const std::function<bool(Boundary)> &visit, Boundary from) {
  if (from.next) breakpoint.plant(from.next);
  const bool skips = breakpoint.is_planted();
  visitor = &visit;
  next_boundary = skips ? from.number : 0;
  const int result = sim_call_stepped(set, values, call, skips ? 0 : kTrapFlag);
  visitor = nullptr;
  breakpoint.remove();
  return result;
}

Unstepped::Unstepped() : trap_flag_(sim_clear_trap_flag()) {}

Unstepped::~Unstepped() {
  sim_set_flags(trap_flag_);
}

}  // namespace sim
