// Presets, formulas and top-down events on the simulated PMU.
#include "fixture.h"
#include "support/catalog.h"

namespace sim {
namespace {

using Metrics = Test;

// Events that are not named do not occur.
void set_rates(Kernel &kernel, const std::map<Code, int64_t> &rates) {
  kernel.rate_of = [rates](Code code) { return rates.count(code) != 0 ? rates.at(code) : 0; };
}

void take_turns(Kernel &kernel, int turns, int64_t units) {
  for (int turn = 0; turn < turns; turn++) {
    kernel.work(units);
    kernel.elapse(kAge / 100);
    kernel.rotate();
  }
}

Machine with_topdown() {
  Machine machine;
  machine.pmus[0].topdown = true;
  machine.pmus[0].fixed_counters = 24;
  return machine;
}

TEST_F(Metrics, TopDownSharesAddUpToSlotsByEitherPath) {
  CheckedKernel kernel(with_topdown());
  set_rates(
      kernel,
      {{kSlots, 255}, {raw(0x8000), 100}, {raw(0x8100), 25}, {raw(0x8200), 50}, {raw(0x8300), 80}});
  for (const uint64_t flags : {uint64_t{0}, uint64_t{TARE_SYSCALL_READS}}) {
    Set set("topdown-retiring,topdown-bad-spec,slots,cpu/topdown-fe-bound/,r8300,topdown-retiring",
            flags);
    EXPECT_EQ(kernel.descriptors.size(), 5U);
    set.start();
    kernel.work(10);
    EXPECT_EQ(set.read(), (Values{1000, 250, 2550, 500, 800, 1000}));
    EXPECT_EQ(set.result(), 0);
    EXPECT_EQ(set.details()[0].path, TARE_PATH_SYSCALL);
  }
  EXPECT_EQ(kernel.rdpmc_count, 0U);
}

TEST_F(Metrics, ASlotsLeaderIsSuppliedWhereverTheShareStands) {
  CheckedKernel kernel(with_topdown());
  for (const char *list : {"instructions,topdown-be-bound", "{instructions,topdown-be-bound}"}) {
    Set set(list);
    set.start();
    kernel.work(10);
    EXPECT_EQ(set.stop(), counts({kInstructions, raw(0x8300)}, 10)) << list;
    EXPECT_EQ(set.result(), 0);
  }
  EXPECT_EQ(support::Catalog("topdown-be-bound")[0].availability, TARE_AVAILABLE);
}

TEST_F(Metrics, AShareIsNeverLedBySlotsOfOtherModes) {
  Machine machine = with_topdown();
  machine.paranoid = 1;
  const CheckedKernel kernel(machine);
  const Set apart("topdown-retiring:u,topdown-be-bound:k");
  ASSERT_EQ(kernel.events().size(), 4U);
  for (const Event &event : kernel.events())
    EXPECT_EQ(event.attr.exclude_user, event.leader->attr.exclude_user);
  EXPECT_EQ(Set("{topdown-retiring:u,topdown-be-bound:k}").result(), TARE_SOME_NOT_COUNTED);
}

TEST_F(Metrics, TheSameCodesAreOrdinaryWithoutSlots) {
  const CheckedKernel kernel;
  Set set("r8000");
  EXPECT_EQ(kernel.descriptors.size(), 1U);
  EXPECT_EQ(set.details()[0].path, TARE_PATH_RDPMC);
}

TEST_F(Metrics, ADifferenceKeepsItsOperandsTogetherUnderMultiplexing) {
  CheckedKernel kernel;
  const support::ScopedVariable cpu("TARE_CPU", "skx");
  ASSERT_EQ(support::Catalog("PAPI_BR_PRC")[0].operand_count, 2);
  Set set("r11,r12,r13,PAPI_BR_PRC,r14,r15,r16,r17");
  set.start();
  EXPECT_EQ(set.read()[3], TARE_MISSING) << "its group has not had a turn";
  // Every branch is mispredicted, in bursts that operands counted apart would see differently.
  kernel.rate_of = [](Code) { return 1; };
  for (int turn = 1; turn <= 12; turn++) take_turns(kernel, 1, 1000 * turn);
  EXPECT_EQ(set.stop()[3], 0);
  EXPECT_EQ(set.details()[3].status, TARE_ESTIMATED);
  EXPECT_THAT(set.details()[3].cause, testing::HasSubstr("take turns"));
}

TEST_F(Metrics, ScalarAddsAndVectorFmasGiveNineOperationsAPair) {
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

TEST_F(Metrics, AFormulaTooLargeForThePmuIsEstimatedUnlessBraced) {
  CheckedKernel kernel;
  const std::string formula = "x = r1 + r2 + r3 + r4 + r5 + r6";
  {
    Set set(formula);
    set.start();
    take_turns(kernel, 4, 100);
    EXPECT_NEAR(set.stop()[0], 400 * (2 + 3 + 4 + 5 + 6 + 7), 6);
    EXPECT_EQ(set.result(), TARE_SOME_ESTIMATED);
  }
  tare_set *set = nullptr;
  EXPECT_EQ(tare_open(&set, ("{" + formula + "}").c_str(), nullptr), -ENOSPC);
}

TEST_F(Metrics, AFormulaThatTheWatchdogWouldStarveIsEstimated) {
  Machine machine;
  machine.nmi_watchdog = true;
  CheckedKernel kernel(machine);
  Set set("x = r1 + r2 + r3 + r4");
  set.start();
  take_turns(kernel, 4, 100);
  EXPECT_NEAR(set.stop()[0], 400 * (2 + 3 + 4 + 5), 4);
  EXPECT_THAT(set.details()[0].cause, testing::HasSubstr("watchdog"));
}

TEST_F(Metrics, ARatioOnAStarvedEventIsMissing) {
  CheckedKernel kernel;
  Set set("ipc:D");
  kernel.occupy(kAllCounters);
  set.start();
  kernel.work(10);
  EXPECT_EQ(set.stop(), Values{TARE_MISSING});
  EXPECT_THAT(set.details()[0].cause, testing::HasSubstr("pinned"));
}

}  // namespace
}  // namespace sim
