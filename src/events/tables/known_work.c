#include "events/tables/known_work.h"

#include <sys/mman.h>
#include <unistd.h>

#include "kernel/arch.h"

static const struct span presets[] = {
    SPAN("TOT_IIS"), SPAN("INT_INS"), SPAN("LD_INS"),  SPAN("SR_INS"), SPAN("LST_INS"),
    SPAN("SYC_INS"), SPAN("REF_CYC"), SPAN("BR_INS"),  SPAN("BR_UCN"), SPAN("BR_CN"),
    SPAN("BR_TKN"),  SPAN("BR_NTK"),  SPAN("BR_MSP"),  SPAN("FP_OPS"), SPAN("SP_OPS"),
    SPAN("DP_OPS"),  SPAN("FP_INS"),  SPAN("VEC_INS"), SPAN("VEC_SP"), SPAN("VEC_DP"),
    SPAN("FAD_INS"), SPAN("FML_INS"), SPAN("FDV_INS"), SPAN("L1_DCA"), SPAN("L1_DCR"),
    SPAN("L1_DCW"),  SPAN("L1_DCM"),  SPAN("L1_LDM"),  SPAN("L2_DCA"), SPAN("L2_DCR"),
    SPAN("L2_DCM"),  SPAN("L2_LDM"),  SPAN("L2_TCA"),  SPAN("L2_TCR"), SPAN("L2_TCM"),
    SPAN("L3_TCA"),  SPAN("L3_TCM"),  SPAN("TLB_DM")};

#define CACHE(cache, operation, result)                                    \
  (PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
   PERF_COUNT_HW_CACHE_RESULT_##result << 16)

static const struct {
  uint32_t type, config;
} generics[] = {{PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
                {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
                {PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
                {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
                {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
                {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
                {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
                {PERF_TYPE_HW_CACHE, CACHE(L1D, READ, ACCESS)},
                {PERF_TYPE_HW_CACHE, CACHE(L1D, WRITE, ACCESS)},
                {PERF_TYPE_HW_CACHE, CACHE(L1D, READ, MISS)},
                {PERF_TYPE_HW_CACHE, CACHE(LL, READ, ACCESS)},
                {PERF_TYPE_HW_CACHE, CACHE(LL, READ, MISS)},
                {PERF_TYPE_HW_CACHE, CACHE(DTLB, READ, MISS)}};
_Static_assert(COUNT_OF(generics) + COUNT_OF(presets) <= 64, "each has a bit");

uint64_t known_work_bit_of_preset(struct span name) {
  if (!span_skip(&name, "PAPI_")) return 0;
  for (size_t i = 0; i < COUNT_OF(presets); i++)
    if (span_equals(name, presets[i])) return UINT64_C(1) << (COUNT_OF(generics) + i);
  return 0;
}

uint64_t known_work_bit_of_generic(const struct perf_event_attr *attr) {
  for (size_t i = 0; i < COUNT_OF(generics); i++)
    if (attr->type == generics[i].type && attr->config == generics[i].config)
      return UINT64_C(1) << i;
  return 0;
}

enum { PAGES = 4, ROUNDS = 64, LINE_BYTES = 64 };

typedef float floats __attribute__((vector_size(16)));
typedef double doubles __attribute__((vector_size(16)));

/* Every result is exact, so the program's floating-point flags and traps see nothing. */
static void do_arithmetic(void) {
  volatile float one = 2;
  volatile double two = 2;
  volatile floats four = {2, 2, 2, 2};
  volatile doubles pair = {2, 2};
  one = (one * one + one) / one;
  two = (two * two + two) / two;
  four = (four * four + four) / four;
  pair = (pair * pair + pair) / pair;
}

/* Fresh pages miss the TLB, evicted lines miss every cache, and no predictor follows the bits. */
bool known_work_do(void) {
  size_t size = PAGES * (size_t)getpagesize();
  char *memory =
      mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (memory == MAP_FAILED) return false;
  uint64_t bits = arch_cycles();
  for (unsigned round = 0; round < ROUNDS; round++) {
    bits = bits * UINT64_C(6364136223846793005) + 1;
    volatile char *line = memory + (bits >> 32) % (size / LINE_BYTES) * LINE_BYTES;
    (void)*line; /* or the eviction would be what misses the TLB, and that need not be a load */
    arch_evict(line);
    __sync_synchronize();
    arch_fence();
    *line = (char)(*line + 1);
    if (bits >> 63) do_arithmetic();
  }
  munmap(memory, size);
  return true;
}
