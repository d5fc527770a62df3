#include "events/tables/known_work.h"

#include <sys/mman.h>
#include <unistd.h>

#include "kernel/arch.h"

static const struct slice presets[] = {
    SLICE("TOT_IIS"), SLICE("INT_INS"), SLICE("LD_INS"),  SLICE("SR_INS"), SLICE("LST_INS"),
    SLICE("SYC_INS"), SLICE("REF_CYC"), SLICE("BR_INS"),  SLICE("BR_UCN"), SLICE("BR_CN"),
    SLICE("BR_TKN"),  SLICE("BR_NTK"),  SLICE("BR_MSP"),  SLICE("FP_OPS"), SLICE("SP_OPS"),
    SLICE("DP_OPS"),  SLICE("FP_INS"),  SLICE("VEC_INS"), SLICE("VEC_SP"), SLICE("VEC_DP"),
    SLICE("FAD_INS"), SLICE("FML_INS"), SLICE("FDV_INS"), SLICE("L1_DCA"), SLICE("L1_DCR"),
    SLICE("L1_DCW"),  SLICE("L1_DCM"),  SLICE("L1_LDM"),  SLICE("L2_DCA"), SLICE("L2_DCR"),
    SLICE("L2_DCM"),  SLICE("L2_LDM"),  SLICE("L2_TCA"),  SLICE("L2_TCR"), SLICE("L2_TCM"),
    SLICE("L3_TCA"),  SLICE("L3_TCM"),  SLICE("TLB_DM")};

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

uint64_t known_work_bit_of_preset(struct slice name) {
  if (!slice_skip(&name, "PAPI_")) return 0;
  for (size_t i = 0; i < COUNT_OF(presets); i++)
    if (slice_equals(name, presets[i])) return UINT64_C(1) << (COUNT_OF(generics) + i);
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
