#include "doctor/validation/loops.h"

#ifdef __x86_64__
#include <sys/syscall.h>

namespace tare::cli::validation {
namespace {

// The operands of arithmetic. They never become denormal, which would take another path.
template <typename Element>
struct Ones {
  constexpr Ones() {
    for (size_t i = 0; i < sizeof values / sizeof(Element); i++) values[i] = 1;
  }
  Element values[64 / sizeof(Element)] = {};
};
template <typename Element>
constexpr Ones<Element> ones;

// Assembly takes only string literals, so these are macros. Calls step over the red zone.
// clang-format off
#define LOOP_ON(memory, before, body, after)                                                      \
  [](uint64_t turns, Walk &walk) {                                                                \
    asm volatile("lea -128(%%rsp), %%rsp\n" before "\n.p2align 6\n1:\n" body "\n"                 \
                 "dec %[turns]\n jnz 1b\n" after "\nlea 128(%%rsp), %%rsp"                        \
                 : [turns] "+&r"(turns), [random] "+&r"(walk.random)                              \
                 : [base] "r"(memory), [slots] "r"(walk.slots), [stride] "r"(walk.stride),        \
                   [factor] "r"(random_factor), [call] "i"(SYS_getppid)                           \
                 : "rax", "rcx", "r11", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",   \
                   "xmm7", "xmm8", "cc", "memory");                                               \
  }
#define LOOP(body) LOOP_ON(walk.base, "", body, "")
#define TIMES(count, text) ".rept " #count "\n" text "\n.endr\n"
#define EACH_OF_8(text) ".irp i,0,1,2,3,4,5,6,7\n" text "\n.endr\n"

// The padding is never run. Predictors hold only a few branches for each line of code.
#define LEAP(branch) branch " 2f\n int3\n .p2align 5\n 2:"
#define NEXT_RANDOM "imul %[factor], %[random]\n inc %[random]\n"
#define RANDOM_SLOT                                                                               \
  NEXT_RANDOM "mov %[random], %%rax\n shr $32, %%rax\n imul %[slots], %%rax\n shr $32, %%rax\n"   \
              "imul %[stride], %%rax\n add %[base], %%rax\n"

#define FILL(move, kind) move " (%[base]), %%" kind "8\n" EACH_OF_8(move " (%[base]), %%" kind "\\i")
#define SSE(type, name)                                                                           \
  LOOP_ON(ones<type>.values, FILL("movups", "xmm"), EACH_OF_8(name " %%xmm8, %%xmm\\i"), "")
#define AVX(type, name, kind)                                                                     \
  LOOP_ON(ones<type>.values, FILL("vmovups", kind),                                               \
          EACH_OF_8(name " %%" kind "8, %%" kind "8, %%" kind "\\i"), "vzeroupper")
// clang-format on

std::vector<Arithmetic> arithmetic_loops() {
  // These ask too whether Linux saves the wider registers.
  const bool avx = __builtin_cpu_supports("avx"), fma = avx && __builtin_cpu_supports("fma");
  const bool avx512 = __builtin_cpu_supports("avx512f");
  return {{"scalar", Operation::add, 64, 64, true, SSE(double, "addsd")},
          {"scalar", Operation::subtract, 64, 64, true, SSE(double, "subsd")},
          {"scalar", Operation::multiply, 64, 64, true, SSE(double, "mulsd")},
          {"scalar", Operation::divide, 64, 64, true, SSE(double, "divsd")},
          {"scalar", Operation::root, 64, 64, true, SSE(double, "sqrtsd")},
          {"scalar", Operation::fused, 64, 64, fma, AVX(double, "vfmadd231sd", "xmm")},
          {"scalar", Operation::add, 32, 32, true, SSE(float, "addss")},
          {"scalar", Operation::fused, 32, 32, fma, AVX(float, "vfmadd231ss", "xmm")},
          {"sse", Operation::add, 64, 128, true, SSE(double, "addpd")},
          {"sse", Operation::subtract, 64, 128, true, SSE(double, "subpd")},
          {"sse", Operation::multiply, 64, 128, true, SSE(double, "mulpd")},
          {"sse", Operation::divide, 64, 128, true, SSE(double, "divpd")},
          {"sse", Operation::root, 64, 128, true, SSE(double, "sqrtpd")},
          {"sse", Operation::fused, 64, 128, fma, AVX(double, "vfmadd231pd", "xmm")},
          {"sse", Operation::add, 32, 128, true, SSE(float, "addps")},
          {"sse", Operation::fused, 32, 128, fma, AVX(float, "vfmadd231ps", "xmm")},
          {"avx", Operation::add, 64, 256, avx, AVX(double, "vaddpd", "ymm")},
          {"avx", Operation::fused, 64, 256, fma, AVX(double, "vfmadd231pd", "ymm")},
          {"avx", Operation::add, 32, 256, avx, AVX(float, "vaddps", "ymm")},
          {"avx", Operation::fused, 32, 256, fma, AVX(float, "vfmadd231ps", "ymm")},
          {"avx512", Operation::add, 64, 512, avx512, AVX(double, "vaddpd", "zmm")},
          {"avx512", Operation::fused, 64, 512, avx512, AVX(double, "vfmadd231pd", "zmm")},
          {"avx512", Operation::add, 32, 512, avx512, AVX(float, "vaddps", "zmm")},
          {"avx512", Operation::fused, 32, 512, avx512, AVX(float, "vfmadd231ps", "zmm")}};
}

}  // namespace

Loops loops_of_this_cpu() {
  Loops loops;
  // Not of a constant: recent cores add those while they rename, in no time.
  loops.integer = LOOP(TIMES(16, "add %[turns], %%rax"));
  loops.taken = LOOP("test %[turns], %[turns]\n" TIMES(8, LEAP("jnz")));
  loops.not_taken = LOOP_ON(walk.base, "", "test %[turns], %[turns]\n" TIMES(8, "jz 2f"), "2:");
  loops.jumps = LOOP(TIMES(8, LEAP("jmp")));
  loops.calls = LOOP_ON(walk.base, "", TIMES(4, "call 2f"), "jmp 3f\n .p2align 6\n 2: ret\n 3:");
  loops.coin =
      LOOP(NEXT_RANDOM "test %[random], %[random]\n js 2f\n" TIMES(4, "add %[turns], %%rax") "2:");
  loops.loads = LOOP(EACH_OF_8("mov 64*\\i(%[base]), %%rax"));
  loops.stores = LOOP(EACH_OF_8("mov %[turns], 64*\\i(%[base])"));
  loops.system_calls = LOOP("mov %[call], %%eax\n syscall");
  loops.random_load = LOOP(RANDOM_SLOT "add (%%rax), %[random]");
  loops.random_store = LOOP(RANDOM_SLOT "movq $0, (%%rax)");
  loops.random_call = LOOP(RANDOM_SLOT "call *%%rax");
  loops.random_evict = LOOP_ON(walk.base, "mfence", RANDOM_SLOT "clflush (%%rax)", "mfence");
  loops.return_code = "\xf3\x0f\x1e\xfa\xc3\xcc";  // endbr64; ret; int3
  loops.arithmetic = arithmetic_loops();
  return loops;
}

}  // namespace tare::cli::validation
#endif
