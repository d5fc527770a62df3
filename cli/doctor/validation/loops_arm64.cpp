#include "doctor/validation/loops.h"

#ifdef __aarch64__
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

namespace tare::cli::validation {
namespace {

// Assembly takes only string literals, so these are macros. SVE's p0 is the caller's to save.
// clang-format off
#define LOOP_AMID(before, body, after)                                                            \
  [](uint64_t turns, Walk &walk) {                                                                \
    asm volatile(before "\n.p2align 6\n1:\n" body "\n"                                            \
                 "subs %[turns], %[turns], #1\n b.ne 1b\n" after                                  \
                 : [turns] "+&r"(turns), [random] "+&r"(walk.random)                              \
                 : [base] "r"(walk.base), [slots] "r"(walk.slots), [stride] "r"(walk.stride),     \
                   [factor] "r"(random_factor), [call] "i"(SYS_getppid)                           \
                 : "x0", "x8", "x30", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16",      \
                   "cc", "memory");                                                               \
  }
#define LOOP(body) LOOP_AMID("", body, "")
#define TIMES(count, text) ".rept " #count "\n" text "\n.endr\n"
#define EACH_OF_8(text) ".irp i,0,1,2,3,4,5,6,7\n" text "\n.endr\n"

// The padding is never run. Predictors hold only a few branches for each line of code.
#define LEAP(branch) branch " 2f\n brk #0\n .p2align 5\n 2:"
#define NEXT_RANDOM "mul %[random], %[random], %[factor]\n add %[random], %[random], #1\n"
#define RANDOM_SLOT                                                                               \
  NEXT_RANDOM "lsr x0, %[random], #32\n mul x0, x0, %[slots]\n lsr x0, x0, #32\n"                 \
              "madd x0, x0, %[stride], %[base]\n"

// The operands are ones. They never become denormal, which would take another path.
#define FILL(kind, shape) "fmov " kind "16." shape ", #1.0\n"                                     \
                          EACH_OF_8("fmov " kind "\\i\\()." shape ", #1.0")
#define SCALAR(shape, text) LOOP_AMID(FILL("v", shape), EACH_OF_8(text), "")
#define NEON(name, shape) SCALAR(shape, name " v\\i\\()." shape ", v16." shape ", v16." shape)
#define SVE(name, shape, predicate)                                                               \
  LOOP_AMID(".arch_extension sve\n ptrue p0.b\n" FILL("z", shape),                                \
            EACH_OF_8(name " z\\i\\()." shape ", " predicate "z16." shape ", z16." shape), "")
// clang-format on

// 0 without SVE.
int sve_bits() {
  constexpr unsigned long has_sve = 1UL << 22;  // HWCAP_SVE
  constexpr int get_length = 51;                // PR_SVE_GET_VL
  const int length = getauxval(AT_HWCAP) & has_sve ? prctl(get_length, 0, 0, 0, 0) : 0;
  return length > 0 ? 8 * (length & 0xffff) : 0;
}

std::vector<Arithmetic> arithmetic_loops() {
  const int sve = sve_bits();
  return {{"scalar", Operation::add, 64, 64, true, SCALAR("2d", "fadd d\\i, d16, d16")},
          {"scalar", Operation::subtract, 64, 64, true, SCALAR("2d", "fsub d\\i, d16, d16")},
          {"scalar", Operation::multiply, 64, 64, true, SCALAR("2d", "fmul d\\i, d16, d16")},
          {"scalar", Operation::divide, 64, 64, true, SCALAR("2d", "fdiv d\\i, d16, d16")},
          {"scalar", Operation::root, 64, 64, true, SCALAR("2d", "fsqrt d\\i, d16")},
          {"scalar", Operation::fused, 64, 64, true, SCALAR("2d", "fmadd d\\i, d16, d16, d16")},
          {"scalar", Operation::add, 32, 32, true, SCALAR("4s", "fadd s\\i, s16, s16")},
          {"scalar", Operation::fused, 32, 32, true, SCALAR("4s", "fmadd s\\i, s16, s16, s16")},
          {"neon", Operation::add, 64, 128, true, NEON("fadd", "2d")},
          {"neon", Operation::subtract, 64, 128, true, NEON("fsub", "2d")},
          {"neon", Operation::multiply, 64, 128, true, NEON("fmul", "2d")},
          {"neon", Operation::divide, 64, 128, true, NEON("fdiv", "2d")},
          {"neon", Operation::root, 64, 128, true, SCALAR("2d", "fsqrt v\\i\\().2d, v16.2d")},
          {"neon", Operation::fused, 64, 128, true, NEON("fmla", "2d")},
          {"neon", Operation::add, 32, 128, true, NEON("fadd", "4s")},
          {"neon", Operation::fused, 32, 128, true, NEON("fmla", "4s")},
          {"sve", Operation::add, 64, sve, sve > 0, SVE("fadd", "d", "")},
          {"sve", Operation::fused, 64, sve, sve > 0, SVE("fmla", "d", "p0/m, ")},
          {"sve", Operation::add, 32, sve, sve > 0, SVE("fadd", "s", "")},
          {"sve", Operation::fused, 32, sve, sve > 0, SVE("fmla", "s", "p0/m, ")}};
}

}  // namespace

Loops loops_of_this_cpu() {
  Loops loops;
  loops.integer = LOOP(TIMES(16, "add x0, x0, %[turns]"));
  loops.taken = LOOP("cmp %[turns], #0\n" TIMES(8, LEAP("b.ne")));
  loops.not_taken = LOOP_AMID("", "cmp %[turns], #0\n" TIMES(8, "b.eq 2f"), "2:");
  loops.jumps = LOOP(TIMES(8, LEAP("b")));
  loops.calls = LOOP_AMID("", TIMES(4, "bl 2f"), "b 3f\n .p2align 6\n 2: ret\n 3:");
  loops.coin =
      LOOP(NEXT_RANDOM "cmp %[random], #0\n b.mi 2f\n" TIMES(4, "add x0, x0, %[turns]") "2:");
  loops.loads = LOOP(EACH_OF_8("ldr x0, [%[base], #64*\\i]"));
  loops.stores = LOOP(EACH_OF_8("str %[turns], [%[base], #64*\\i]"));
  loops.system_calls = LOOP("mov x8, %[call]\n svc #0");
  loops.random_load = LOOP(RANDOM_SLOT "ldr x0, [x0]\n add %[random], %[random], x0");
  loops.random_store = LOOP(RANDOM_SLOT "str xzr, [x0]");
  loops.random_call = LOOP(RANDOM_SLOT "blr x0");
  loops.random_evict = LOOP_AMID("dsb sy", RANDOM_SLOT "dc civac, x0", "dsb sy");
  loops.return_code = "\xc0\x03\x5f\xd6";  // ret
  loops.barriers = LOOP("dmb ish\n dsb ish\n isb");
  loops.exclusives = LOOP(TIMES(4, "ldxr x0, [%[base]]\n stxr w8, x0, [%[base]]"));
  loops.lost_exclusives = LOOP(TIMES(4, "clrex\n stxr w8, x0, [%[base]]"));
  loops.arithmetic = arithmetic_loops();
  return loops;
}

}  // namespace tare::cli::validation
#endif
