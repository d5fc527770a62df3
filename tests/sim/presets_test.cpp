// Metrics on machines that the emulators do not play.
#include "fixture.h"
#include "support/catalog.h"

namespace sim {
namespace {

using support::Catalog;
using testing::HasSubstr;

using Presets = Test;

// As KVM shows a Neoverse V1: no stall-slot event is listed, and the width is given as 0.
Machine arm_guest() {
  Machine machine;
  machine.pmus[0].name = "armv8_pmuv3_0";
  machine.pmus[0].general_counters = 6;
  add_device_file(machine, "armv8_pmuv3_0/caps/slots", "0x00000000");
  for (const auto &[name, code] :
       Files{{"br_mis_pred", "0x10"}, {"op_retired", "0x3a"}, {"op_spec", "0x3b"}})
    add_device_file(machine, "armv8_pmuv3_0/events/" + name, "event=" + code);
  return machine;
}

TEST_F(Presets, StallSlotsThatAGuestDoesNotListAreCountedIfTheyCountKnownWork) {
  const support::ScopedVariable cpu("TARE_CPU", "neoverse-v1");
  CheckedKernel kernel(arm_guest());
  kernel.tries_events = true;
  kernel.rate_of = [](Code code) -> int64_t {
    const std::map<Code, int64_t> rates = {{kCycles, 10},   {raw(0x10), 1},  {raw(0x3a), 30},
                                           {raw(0x3b), 40}, {raw(0x3d), 24}, {raw(0x3e), 0},
                                           {raw(0x3f), 40}};
    return rates.at(code);
  };
  Set set("backend_bound,retiring_slots,frontend_bound");
  set.start();
  kernel.work(100);
  EXPECT_EQ(set.stop(), (Values{30, 3000, TARE_MISSING}));
  EXPECT_THAT(set.details()[2].cause, HasSubstr("stays at zero"));
  EXPECT_EQ(Catalog("backend_bound")[0].availability, TARE_AVAILABLE);
  EXPECT_EQ(Catalog("frontend_bound")[0].availability, TARE_UNSUPPORTED);
  EXPECT_THAT(Catalog("PAPI_RES_STL")[0].cause, HasSubstr("has no \"stall_backend\""));
}

TEST_F(Presets, AMetricWithMoreOperandsThanCountersIsAnEstimate) {
  const support::ScopedVariable cpu("TARE_CPU", "skylake");
  Machine machine;
  for (const auto &[term, bits] : Files{{"edge", "config:18"}, {"cmask", "config:24-31"}})
    add_device_file(machine, "cpu/format/" + term, bits);
  CheckedKernel kernel(machine);
  // Of 400 slots, 60 are issued and 40 retire, and 20 go to recovery. 3 in 4 flushes are branches.
  kernel.rate_of = [](Code code) -> int64_t {
    const Code branch_misses{PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES};
    const std::map<Code, int64_t> rates = {{kCycles, 100},     {raw(0x10e), 60},
                                           {raw(0x2c2), 40},   {raw(0x10d), 5},
                                           {branch_misses, 3}, {raw(0x10401c3), 1}};
    return rates.at(code);
  };
  Set set("branch_mispredicts");
  set.start();
  take_turns(kernel, 12, 100);
  set.stop();
  EXPECT_EQ(set.details()[0].status, TARE_ESTIMATED);
  EXPECT_NEAR(set.details()[0].real, 7.5, 0.1);
}

TEST_F(Presets, AValueThatRestsOnAnErratumIsAnEstimate) {
  const char *const cases[][3] = {{"skylake", "PAPI_L3_TCM", "SKL057"},
                                  {"haswell", "MEM_LOAD_UOPS_RETIRED.L3_MISS", "HSD25"},
                                  {"sierraforest", "PAPI_BR_INS", "SRF6"},
                                  {"a64fx", "L2D_CACHE_REFILL", "A64FX-PMU-errata"}};
  for (const auto &[model, name, erratum] : cases) {
    SCOPED_TRACE(model);
    const support::ScopedVariable cpu("TARE_CPU", model);
    CheckedKernel kernel;
    kernel.rate_of = [](Code) -> int64_t { return 5; };
    for (const bool ignores : {false, true}) {
      Set set(std::string("cycles,") + name, ignores ? TARE_IGNORE_ERRATA : 0);
      const int result = ignores ? 0 : TARE_SOME_ESTIMATED;
      set.start();
      kernel.work(100);
      Values totals(2);
      set.accumulate(totals);
      EXPECT_EQ(set.result(), result);
      kernel.work(100);
      EXPECT_EQ(set.read(), totals);
      EXPECT_EQ(set.result(), result);
      EXPECT_EQ(set.stop(), (Values{500, 500}));
      EXPECT_EQ(set.result(), result);
      EXPECT_EQ(set.details()[0].status, TARE_EXACT);
      EXPECT_THAT(set.details()[1].cause, HasSubstr(ignores ? "" : erratum));
    }
  }
}

TEST_F(Presets, SkylakesBranchesStayExact) {
  const support::ScopedVariable cpu("TARE_CPU", "skylake");
  const CheckedKernel kernel;
  Set set("PAPI_BR_CN,INST_RETIRED.ANY_P");
  set.start();
  set.stop();
  EXPECT_EQ(set.result(), 0);
}

}  // namespace
}  // namespace sim
