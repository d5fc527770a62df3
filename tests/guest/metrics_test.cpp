// Presets, formulas and top-down events on an x86 PMU.
#include "hardware_test.h"
#include "settings.h"
#include "support/catalog.h"
#include "x86_loops.h"

namespace support {
namespace {

// On a hybrid CPU only the first type of core has slots.
class TopDown : public HardwareTest {
 protected:
  void SetUp() override {
    const bool has_slots = core_pmu_has("events/slots") && core_pmu_has("events/topdown-retiring");
    if (is_emulated() && !emulates_kvm()) {
      ASSERT_EQ(has_slots, emulates({"icelake", "alderlake"}));
    }
    if (!has_slots) GTEST_SKIP() << "this CPU has no top-down metrics";
    HardwareTest::SetUp();
    if (!IsSkipped() && !place_.move_among(core_types()[0].cpus))
      GTEST_SKIP() << "this process may use no core that has top-down metrics";
  }

  // Such as "cpu/slots/".
  static std::string own(const std::string &name) {
    return core_types()[0].name + "/" + name + "/";
  }

 private:
  OnOneCpu place_;
};

TEST_F(TopDown, SharesAddUpToSlotsByEitherPath) {
  const std::string list = own("topdown-retiring") + "," + own("topdown-bad-spec") + "," +
                           own("slots") + "," + own("topdown-fe-bound") + "," +
                           own("event=0,umask=0x83") + "," + own("topdown-retiring");
  for (const uint64_t flags : {0, +TARE_SYSCALL_READS}) {
    const Set set(list, flags);
    EXPECT_EQ(descriptors("[perf_event]").size(), 5U);
    const Values values = exact_counts_of_loop(set, 10 * kMillion);
    const int64_t slots = values[2];
    EXPECT_GT(slots, 10 * kMillion / 2);
    EXPECT_NEAR(values[0] + values[1] + values[3] + values[4], slots, slots / 50.0);
    EXPECT_EQ(values[5], values[0]);
    EXPECT_EQ(set.detail().path, TARE_PATH_SYSCALL);
    if (!is_emulated()) continue;
    EXPECT_THAT(slots / 5, LoopOf(10 * kMillion, kAssertions));
    for (const auto &[index, of_255] : {std::pair{0, 51}, {1, 17}, {3, 68}, {4, 119}})
      EXPECT_NEAR(values[index], slots * of_255 / 255.0, 1000) << index;
  }
}

TEST_F(TopDown, ASlotsLeaderIsSuppliedWhereverTheShareStands) {
  const std::string pair = own("instructions") + "," + own("topdown-retiring");
  for (const std::string &list : {pair, "{" + pair + "}"}) {
    const Values values = exact_counts_of_loop(Set(list), 10 * kMillion);
    EXPECT_THAT(values[0], LoopOf(10 * kMillion, kAssertions)) << list;
    EXPECT_NEAR(values[1], 10 * kMillion, is_emulated() ? kAssertions : 2 * kMillion) << list;
  }
  EXPECT_EQ(Catalog(own("topdown-be-bound"))[0].availability, TARE_AVAILABLE);
}

TEST_F(TopDown, AShareIsNeverLedBySlotsOfOtherModes) {
  if (!may_count_kernel()) GTEST_SKIP() << "this user may not count kernel mode";
  const std::string list = own("topdown-retiring") + "u," + own("topdown-retiring") + "k";
  {
    const Set apart(list);
    EXPECT_EQ(descriptors("[perf_event]").size(), 4U);
    const Values values = measure_loop(apart, 100 * kMillion).values;
    // The two groups take turns, and an event of one type of core is not scaled for that.
    EXPECT_THAT(values[0], Between((is_hybrid() ? 40 : 80) * kMillion, 120 * kMillion));
    EXPECT_THAT(values[1], Between(0, 10 * kMillion));
  }
  EXPECT_EQ(Set("{" + list + "}").opened(), TARE_SOME_NOT_COUNTED);
}

using Metrics = OnCoreType<EmulatorTest>;
EACH_CORE_TYPE(Metrics);

TEST_P(Metrics, TheCodesOfSharesAreOrdinaryWithoutSlots) {
  if (core_pmu_has("events/slots")) GTEST_SKIP() << "this CPU has slots";
  const Set set("r8000");
  EXPECT_EQ(descriptors("[perf_event]").size(), 1U);
  EXPECT_EQ(set.detail().path, TARE_PATH_RDPMC);
}

TEST_P(Metrics, BranchPresetsCountALoopsBranches) {
  // A guest finds out that the emulator counts no mispredictions.
  const Set set(emulates_kvm() ? "PAPI_BR_INS" : "PAPI_BR_INS,PAPI_BR_PRC");
  ASSERT_OK(tare_start(set));
  branch_loop(kMillion, 0);
  EXPECT_THAT(set.stop(), testing::Each(LoopOf(kMillion, 2000)));
}

TEST_P(Metrics, TheFlopPresetCountsScalarAdditions) {
  if (is_hybrid() && GetParam() > 0) GTEST_SKIP() << "small cores do not count floating point";
  const Set set(is_hybrid() ? "cpu_core/PAPI_FP_OPS/" : "PAPI_FP_OPS");
  ASSERT_OK(tare_start(set));
  addition_loop(10 * kMillion);
  int64_t operations = 0;
  const int result = tare_stop(set, &operations);
  ASSERT_THAT(result, testing::AnyOf(0, TARE_SOME_ESTIMATED));
  EXPECT_NEAR(operations, 10 * kMillion, result == 0 ? 100 : kMillion / 2);
}

// Raw codes that differ, and that the emulator all takes for retired instructions.
std::string operand(int number) {
  return "r" + std::to_string(10 + number) + (emulates_amd() ? "c1" : "c2");
}

std::string sum_of_operands(int count) {
  std::string formula = "x = " + operand(0);
  for (int i = 1; i < count; i++) formula += " + " + operand(i);
  return formula;
}

int free_general_counters() {
  return free_counters(PERF_COUNT_HW_BRANCH_INSTRUCTIONS);
}

TEST_P(Metrics, ADifferenceKeepsItsOperandsTogetherUnderMultiplexing) {
  // Filled in order, the first group would end between the operands.
  const int before = free_general_counters() - 1;
  const Set set(copies("branches", before) + ",x = " + operand(0) + " - " + operand(1) + "," +
                copies("branches", before));
  Values values(tare_event_count(set));
  ASSERT_GE(tare_start(set), 0);
  // Bursts in the kernel, which operands that were counted apart would see differently.
  for (int burst = 1; burst <= 12; burst++) {
    spin(burst * kMillion);
    for (int call = 0; call < 5000; call++) getppid();
  }
  ASSERT_GE(tare_stop(set, values.data()), 0);
  EXPECT_THAT(values[before], Between(0, 1000));
  EXPECT_EQ(set.detail(before).status, TARE_ESTIMATED);
  EXPECT_TRUE(mentions(set.detail(before).cause, {"take turns"}));
}

TEST_P(Metrics, AFormulaTooLargeForThePmuIsEstimatedUnlessBraced) {
  const int operands = free_general_counters() + 2;
  const Set set(sum_of_operands(operands));
  ASSERT_OK(set.opened());
  const Measurement measured = measure_loop(set, 100 * kMillion);
  EXPECT_EQ(measured.result, TARE_SOME_ESTIMATED);
  EXPECT_NEAR(1.0 * measured.values[0] / operands, 100 * kMillion, 3 * kMillion);
  EXPECT_EQ(Set("{" + sum_of_operands(operands) + "}").opened(), -ENOSPC);
}

// Intel's watchdog has a fixed counter, so there the formula has to want that one too.
TEST_P(Metrics, AFormulaThatTheWatchdogWouldStarveIsEstimated) {
  const Setting watchdog(kWatchdog, 0);
  const int operands = free_counters(PERF_COUNT_HW_CPU_CYCLES);
  watchdog.set(1);
  const Set set(sum_of_operands(operands - 1) + " + cycles");
  ASSERT_OK(set.opened());
  EXPECT_NEAR(1.0 * measure_loop(set, 100 * kMillion).values[0] / operands, 100 * kMillion,
              3 * kMillion);
  EXPECT_TRUE(mentions(set.detail().cause, {"watchdog"}));
}

// The emulator counts every instruction as a load.
TEST_P(Metrics, ALoadLatencyEventIsCountedWithPebsOrNotAtAll) {
  if (!emulates({"skylake", "icelake"})) GTEST_SKIP() << "the emulator counts loads on other CPUs";
  const Set set("cycles:pp,cpu/event=0xcd,umask=1,ldlat=3/");
  const Values values = measure_loop(set, kMillion).values;
  EXPECT_THAT(values[0], LoopOf(kMillion, kAssertions));
  if (emulates_pebs()) {
    EXPECT_THAT(values[1], LoopOf(kMillion, kAssertions));
  } else {
    EXPECT_EQ(values[1], TARE_MISSING);
    EXPECT_TRUE(mentions(set.detail(1).cause, {"only with PEBS"}));
  }
}

}  // namespace
}  // namespace support
