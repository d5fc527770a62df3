// A CPU with two types of core.
#include "hardware_test.h"
#include "settings.h"
#include "support/catalog.h"
#include "support/samplers.h"
#include "x86_loops.h"

namespace support {
namespace {

class Hybrid : public HardwareTest {
 protected:
  enum Core : size_t { kLarge, kSmall };

  void SetUp() override {
    if (!is_hybrid()) GTEST_SKIP() << "this CPU has one type of core";
    HardwareTest::SetUp();
    if (!IsSkipped() && !(move_to(kSmall) && move_to(kLarge)))
      GTEST_SKIP() << "this process may use only one type of core";
  }

  bool move_to(Core core) { return place_.move_among(core_types()[core].cpus); }

  void run_on(Core core, int64_t instructions) {
    move_to(core);
    spin(instructions);
  }

  static std::vector<tare_detail> split(const Set &set, int index) {
    std::vector<tare_detail> parts(2);
    parts.resize(tare_split(set, index, parts.data(), sizeof(tare_detail), 2));
    return parts;
  }

  OnOneCpu place_;
};

// For tests that need the emulator's even pace, or its equal cycles and instructions.
class EmulatedHybrid : public Hybrid {
 protected:
  void SetUp() override {
    if (!is_emulated()) GTEST_SKIP() << "this relies on the emulator's exact counts";
    Hybrid::SetUp();
  }
};

TEST_F(EmulatedHybrid, NamesEncodeForEachType) {
  std::ostringstream type;
  type << std::hex << core_types()[kSmall].pmu;
  const std::string small = type.str();
  EXPECT_EQ(encoding_of("PAPI_TOT_INS"), "0:400000001:u 0:" + small + "00000001:u");
  EXPECT_EQ(encoding_of("r3c"), "4:3c:u " + small + ":3c:u");
  EXPECT_EQ(encoding_of("cpu/event=0x3c/"), "4:3c:u " + small + ":3c:u");
  EXPECT_EQ(encoding_of("cpu_atom/cycles/k"), "0:" + small + "00000000:k");
  EXPECT_EQ(encoding_of("cpu_core/PAPI_BR_NTK/"), "4:10c4:u");
}

TEST_F(Hybrid, WorkOnBothTypesIsAddedAndNotScaled) {
  for (const uint64_t flags : {0, +TARE_SYSCALL_READS}) {
    const Set set("PAPI_TOT_CYC,PAPI_TOT_INS", flags);
    Values midway(2), last(2);
    move_to(kLarge);
    int results = tare_start(set);
    spin(6 * kMillion);
    results |= tare_read(set, midway.data());
    run_on(kSmall, 4 * kMillion);
    results |= tare_stop(set, last.data());
    const int64_t total = last[1];
    EXPECT_OK(results);
    EXPECT_THAT(midway[1], LoopOf(6 * kMillion, kAssertions));
    EXPECT_THAT(total, LoopOf(10 * kMillion, kAssertions));
    EXPECT_EQ(set.detail().coverage, 1);

    const auto parts = split(set, 1);
    ASSERT_EQ(parts.size(), 2U);
    EXPECT_STREQ(parts[0].name, "cpu_core");
    EXPECT_THAT(parts[0].value, LoopOf(6 * kMillion, kAssertions));
    EXPECT_STREQ(parts[1].name, "cpu_atom");
    EXPECT_THAT(parts[1].value, LoopOf(4 * kMillion, kAssertions));
    EXPECT_EQ(parts[0].value + parts[1].value, total);
    if (is_emulated()) {
      EXPECT_THAT(parts[1].running_ns, Within(4 * kMillion, 5 * kMillion));
    }
  }
}

TEST_F(Hybrid, ShortStaysOnEachTypeAreExactToo) {
  const auto outside = OutsideCounter::instructions();
  const Set set("instructions");
  const int64_t before_start = outside.count();
  const int started = tare_start(set);
  const int64_t after_start = outside.count();
  ASSERT_OK(started);
  for (int stay = 0; stay < 100; stay++) {
    run_on(stay % 2 == 0 ? kSmall : kLarge, 2);
    int64_t value = 0;
    const int64_t before_read = outside.count();
    const int result = tare_read(set, &value);
    const int64_t after_read = outside.count();
    ASSERT_OK(result);
    ASSERT_THAT(value, Between(before_read - after_start, after_read - before_start));
  }
}

TEST_F(Hybrid, ReadsStayInUserModeOnEitherType) {
  const Set set("cycles,instructions", TARE_REQUIRE_FAST);
  if (!is_emulated() && (set.opened() < 0 || read_syscalls() < 0))
    GTEST_SKIP() << "user-mode reads are off, or the kernel does not count read() calls";
  ASSERT_OK(tare_start(set));
  for (const Core core : {kLarge, kSmall}) {
    run_on(core, 2);
    set.read();
    const int64_t first = read_syscalls(), second = read_syscalls();
    for (int read = 0; read < 100; read++) set.read();
    EXPECT_EQ(read_syscalls() - second, second - first) << core;
    EXPECT_EQ(set.detail().path, TARE_PATH_RDPMC) << core;
  }
}

TEST_F(EmulatedHybrid, OnlyTimeOnNoTypeIsScaledFor) {
  const Set set("instructions");
  ASSERT_OK(tare_start(set));
  run_on(kLarge, 20 * kMillion);
  run_on(kSmall, 20 * kMillion);
  const CounterThief thief;
  spin(20 * kMillion);
  int64_t value = 0;
  EXPECT_EQ(tare_stop(set, &value), TARE_SOME_ESTIMATED);
  EXPECT_NEAR(value, 60 * kMillion, kMillion);
  EXPECT_NEAR(set.detail().coverage, 2.0 / 3, 0.01);
}

TEST_F(Hybrid, WithNoCounterOnTheTypeThatRanNothingIsClaimed) {
  const Set set("instructions");
  const CounterThief thief;
  EXPECT_EQ(measure_loop(set, kMillion).values, Values{TARE_MISSING});
}

TEST_F(Hybrid, AnEventOfOneTypeIsNeverScaled) {
  const Set set("cpu_atom/instructions/");
  ASSERT_OK(tare_start(set));
  run_on(kLarge, 6 * kMillion);
  EXPECT_EQ(set.read(), Values{0});
  run_on(kSmall, 4 * kMillion);
  EXPECT_THAT(set.stop()[0], LoopOf(4 * kMillion, kAssertions));
}

TEST_F(Hybrid, AnEventOfOneTypeIsFlaggedWhenItIsSeenToWait) {
  const Set set("cpu_atom/instructions/,cpu_core/instructions/");
  Values values(2);
  ASSERT_OK(tare_start(set));
  run_on(kSmall, 4 * kMillion);
  const CounterThief thief;
  spin(4 * kMillion);
  ASSERT_GE(tare_stop(set, values.data()), 0);
  EXPECT_THAT(values[0], LoopOf(4 * kMillion, kAssertions));
  EXPECT_EQ(set.detail().status, TARE_ESTIMATED);
  EXPECT_TRUE(mentions(set.detail().cause, {"may be higher"}));
}

// Of the instructions, spin() has one branch in 256, and branch_loop() one in two.
TEST_F(Hybrid, ARatioIsOfSums) {
  const Set set("share = branches / instructions");
  ASSERT_OK(tare_start(set));
  branch_loop(5 * kMillion, 0);
  run_on(kSmall, 30 * kMillion);
  ASSERT_GE(tare_stop(set, nullptr), 0);
  EXPECT_NEAR(set.detail().real, (5 + 30 / 256.0) / 40, 0.001);
  EXPECT_NEAR(split(set, 0).at(0).real, 0.5, 0.001);
  EXPECT_NEAR(split(set, 0).at(1).real, 1 / 256.0, 0.001);
}

TEST_F(EmulatedHybrid, EachTypeMayHaveItsOwnFormula) {
  const UserPresets presets(
      "tare-presets 1\n"
      "[cpu alderlake]\ncore-type: cpu_core\nsum = rc0\nratio = 2 * r3c / rc0\nlopsided = rc0\n"
      "[cpu alderlake]\ncore-type: cpu_atom\nsum = 10 * rc0\nratio = 4 * r3c / rc0\n");
  const Set set("sum,ratio,lopsided");
  Values values(3);
  ASSERT_GE(tare_start(set), 0);
  run_on(kLarge, 30 * kMillion);
  EXPECT_NEAR(set.detail(1).real, 2, 0.001) << "the type that never ran divides by nothing";
  run_on(kSmall, 10 * kMillion);
  ASSERT_GE(tare_stop(set, values.data()), 0);
  EXPECT_THAT(values[0], LoopOf(130 * kMillion, 10 * kAssertions));
  EXPECT_NEAR(set.detail(1).real, 0.75 * 2 + 0.25 * 4, 0.02);
  EXPECT_TRUE(mentions(set.detail(2).cause, {"no definition for the cpu_atom cores"}));
}

TEST_F(EmulatedHybrid, EachTypeOpensOnItsOwnCpus) {
  tare_options small_core = in_scope(TARE_SCOPE_CPU);
  small_core.cpus = "1";
  const Set set("instructions,cpu_core/cycles/", small_core);
  ASSERT_EQ(set.opened(), TARE_SOME_NOT_COUNTED);
  EXPECT_TRUE(mentions(tare_last_error(), {"none of the CPUs"}));
  EXPECT_EQ(descriptors("[perf_event]").size(), 1U);
  Values values(2);
  ASSERT_GE(tare_start(set), 0);
  run_on(kLarge, 4 * kMillion);
  run_on(kSmall, kMillion);
  ASSERT_GE(tare_stop(set, values.data()), 0);
  EXPECT_THAT(values, testing::ElementsAre(LoopOf(kMillion, kAssertions), TARE_MISSING));
}

// The watchdog counts cycles. As one group these would fit the small core only without it.
TEST_F(EmulatedHybrid, TheWatchdogStarvesNoGroupOnTheTypeThatTheSetWasNotOpenedOn) {
  ASSERT_EQ(kernel_setting("nmi_watchdog"), 1);
  move_to(kSmall);
  const int events = free_counters(PERF_COUNT_HW_CPU_CYCLES) + 1;
  move_to(kLarge);
  const Set set(copies("cycles", events));
  move_to(kSmall);
  EXPECT_THAT(measure_loop(set, 100 * kMillion).values,
              testing::Each(Between(97 * kMillion, 103 * kMillion)));
}

TEST_F(EmulatedHybrid, ASamplersTotalIsNotScaledForTimeOnAnotherType) {
  const SteadySampleLimit limit;
  for (const auto &[name, events] :
       {std::pair{"cpu_core/cycles/", kMillion}, {"cycles", 4 * kMillion}}) {
    move_to(kLarge);
    Sampler sampler(every(100'000, name));
    run_on(kLarge, kMillion);
    run_on(kSmall, 3 * kMillion);
    sampler.finish();
    EXPECT_THAT(sampler.totals.events, LoopOf(events, 2 * kAssertions)) << name;
    EXPECT_EQ(sampler.totals.coverage, 1) << name;
    EXPECT_NEAR(sampler.totals.sampled_events, events, 200'000) << name;
  }
}

}  // namespace
}  // namespace support
