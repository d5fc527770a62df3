// The presets for vector arithmetic, which the emulated PMU does not count.
#include "fixture.h"
#include "support/catalog.h"

namespace sim {
namespace {

using Flops = Test;

TEST_F(Flops, ScalarAddsAndVectorFmasGiveNineOperationsAPair) {
  CheckedKernel kernel;
  // Intel counts a fused multiply-add as two instructions; AMD counts the operations themselves.
  kernel.rate_of = [](Code code) -> int64_t {
    const auto has = [&](uint64_t event, uint64_t mask) {
      return (code.second & 0xff) == event && (code.second >> 8 & mask) != 0;
    };
    return has(0xc7, 0x01) + 2 * has(0xc7, 0x10) + has(0x03, 0x01) + 8 * has(0x03, 0x08);
  };
  for (const char *model : {"skylake", "zen3"}) {
    const support::ScopedVariable cpu("TARE_CPU", model);
    Set set("PAPI_FP_OPS");
    set.start();
    take_turns(kernel, 12, 100);
    EXPECT_NEAR(set.stop()[0], 9 * 1200, 10) << model;
    EXPECT_STRNE(support::Catalog("PAPI_FP_OPS")[0].formula, "");
  }
  const support::ScopedVariable cpu("TARE_CPU", "haswell");
  EXPECT_EQ(support::Catalog("PAPI_FP_OPS")[0].availability, TARE_ABSENT);
}

}  // namespace
}  // namespace sim
