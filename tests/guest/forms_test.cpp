// Sets whose values are worked out: they stay in user mode, and give what tare_details() gives.
#include <random>

#include "hardware_test.h"
#include "support/syscall_filter.h"

namespace support {
namespace {

using Forms = FastPathTest;

// A fast stop's values and result, against the general path's for the same two moments.
void expect_stop_agrees_with_details(const Set &set, const Job &work) {
  Values values(tare_event_count(set));
  ASSERT_OK(tare_start(set));
  work();
  tare_read(set, values.data());  // so that the stop finds its slots fresh
  const int result = tare_stop(set, values.data());
  std::vector<tare_detail> details(values.size());
  EXPECT_EQ(tare_details(set, details.data(), sizeof(tare_detail)), result);
  for (size_t v = 0; v < values.size(); v++)
    EXPECT_EQ(values[v], details[v].value) << details[v].name;
}

TEST_F(Forms, FaultsHaveTheirStatusOnTheFastPath) {
  const struct {
    const char *formula;
    int result;
    int64_t value;
  } cases[] = {
      {"x = instructions - 2 * instructions", TARE_SOME_ESTIMATED, 0},
      {"x = instructions / (instructions - instructions)", TARE_SOME_NOT_COUNTED, TARE_MISSING},
      {"x = 2000000000 * 2000000000 * instructions", TARE_SOME_NOT_COUNTED, TARE_MISSING},
      {"x = instructions * instructions * instructions * instructions", TARE_SOME_NOT_COUNTED,
       TARE_MISSING},
      {"x = 5 * instructions / (2 * instructions)", TARE_SOME_ROUNDED, 3},
      {"x = (instructions - 3 * instructions) / instructions", TARE_SOME_ROUNDED, -2},
      {"x = instructions - instructions", 0, 0}};
  for (const auto &[formula, result, value] : cases) {
    SCOPED_TRACE(formula);
    const Set set(std::string("instructions,") + formula);
    Values values(2), totals(2);
    ASSERT_OK(tare_start(set));
    spin(kMillion);
    EXPECT_EQ(tare_read(set, values.data()), result);
    EXPECT_EQ(values[1], value);
    EXPECT_EQ(tare_stop(set, values.data()), result);
    EXPECT_THAT(values, testing::ElementsAre(LoopOf(kMillion, kAssertions), value));
    EXPECT_EQ(set.detail(1).value, value);
  }
}

TEST_F(Forms, MissingEventsKeepTheirPlaces) {
  const Set set("no-such-event,instructions,nor-this,nor-that,cycles,nor-any", TARE_ALLOW_MISSING);
  Values values(6, 7);
  ASSERT_OK(tare_start(set));
  spin(kMillion);
  EXPECT_EQ(tare_read(set, values.data()), TARE_SOME_NOT_COUNTED);
  EXPECT_THAT(values,
              testing::ElementsAre(TARE_MISSING, LoopOf(kMillion, kAssertions), TARE_MISSING,
                                   TARE_MISSING, testing::Gt(7), TARE_MISSING));
}

std::string random_formula(std::mt19937 &random, int depth) {
  static const char *const operands[] = {"cycles", "instructions", "duration_time", "task-clock",
                                         "3",      "1000000007",   "0.5",           "0"};
  if (depth == 0 || random() % 4 == 0) return operands[random() % (random() % 2 != 0 ? 2 : 8)];
  const char operation = "++--**/"[random() % 7];
  const std::string left = random_formula(random, depth - 1);
  return "(" + left + " " + operation + " " + random_formula(random, depth - 1) + ")";
}

TEST_F(Forms, RandomFormulasAgreeWithTheGeneralPath) {
  std::mt19937 random(12);
  for (int round = 0; round < 150 && !HasFailure(); round++) {
    std::string list = round % 5 == 0 ? "no-such-event" : "cycles";
    for (int value = 0; value <= round % 3; value++)
      list += ",x" + std::to_string(value) + " = " + random_formula(random, 3);
    if (round % 5 == 0) list += ",instructions";
    SCOPED_TRACE(list);
    expect_stop_agrees_with_details(Set(list, TARE_ALLOW_MISSING), [] { spin(10'000); });
  }
}

TEST_F(Forms, EstimatesAgreeWithTheGeneralPath) {
  OnOneCpu place;
  for (const char *more : {"", ",s = 2 * instructions + cycles,ipc,no-such-event,task-clock"}) {
    const Set set(copies("instructions", 14) + more, TARE_ALLOW_MISSING);
    for (const int64_t length : {int64_t{1000}, 6 * kMillion, 30 * kMillion}) {
      expect_stop_agrees_with_details(set, [&] {
        spin(length);
        if (length > 1000) place.migrate();
        spin(length);
      });
    }
    EXPECT_EQ(set.detail(0).status, TARE_ESTIMATED);
  }
}

TEST_F(Forms, AccumulatingAddsSumsAndLeavesRatiosOut) {
  const Set set("s = 3 * instructions,no-such-event,ipc,instructions", TARE_ALLOW_MISSING);
  Values totals(4);
  ASSERT_OK(tare_start(set));
  int results = 0;
  for (int step = 0; step < 10; step++) {
    spin(kMillion);
    results |= tare_accumulate(set, totals.data());
  }
  EXPECT_EQ(results, TARE_SOME_NOT_COUNTED | TARE_SOME_ROUNDED);
  EXPECT_THAT(totals, testing::ElementsAre(3 * totals[3], TARE_MISSING, TARE_MISSING,
                                           LoopOf(10 * kMillion, kAssertions)));
}

TEST_F(Forms, AResetDropsWhatAccumulatingHadYetToEstimate) {
  if (!is_emulated()) GTEST_SKIP() << "this relies on the emulator's even pace";
  const OnOneCpu place;
  const int events = free_counters() + 1;
  const Set set(copies("instructions", events));
  Values lost(events, 1), totals(events);
  ASSERT_OK(tare_start(set));
  do {  // until a stretch falls within one turn
    ASSERT_OK(tare_reset(set));
    spin(kMillion / 2);
  } while ((tare_accumulate(set, lost.data()) & TARE_SOME_NOT_COUNTED) == 0);
  ASSERT_OK(tare_reset(set));
  spin(20 * kMillion);
  EXPECT_EQ(tare_accumulate(set, totals.data()), TARE_SOME_ESTIMATED);
  EXPECT_THAT(totals, testing::Each(Between(19'800'000, 20'200'000)));
}

class StaysInUserMode : public FastPathTest, public testing::WithParamInterface<std::string> {};

// The rounds outlast several turns on the counters, and the clocks' window.
TEST_P(StaysInUserMode, InEveryCall) {
  if (!is_emulated() || emulates_kvm())
    GTEST_SKIP() << "this needs pages with a clock, and a vDSO that makes no system call";
  in_child([] {
    const OnOneCpu place;
    const Set set(GetParam(), TARE_ALLOW_MISSING);
    Values values(tare_event_count(set)), totals = values;
    ASSERT_OK(tare_start(set));
    spin(50 * kMillion);
    ASSERT_GE(tare_stop(set, values.data()), 0);
    ASSERT_OK(tare_start(set));  // so soon again that a large set parks too
    ASSERT_GE(tare_stop(set, values.data()), 0);
    ASSERT_TRUE(forbid_syscalls());
    int right_rounds = 0;
    for (int round = 0; round < 1200; round++) {
      if (tare_start(set) < 0) _exit(1);
      spin(kMillion / 10);
      if (tare_read(set, values.data()) < 0) _exit(1);
      right_rounds += values[0] >= kMillion / 10 && values[0] < kMillion / 9;
      if (tare_accumulate(set, totals.data()) < 0 || tare_reset(set) < 0 ||
          tare_stop(set, values.data()) < 0)
        _exit(1);
    }
    _exit(right_rounds > 100 ? 0 : 2);
  });
}

// Eight events fill the counters that only a hybrid CPU's large cores have.
INSTANTIATE_TEST_SUITE_P(, StaysInUserMode,
                         testing::Values("instructions,s = cycles + instructions",
                                         "instructions,d = instructions - 2 * cycles",
                                         "instructions,no-such-event,ipc",
                                         "instructions,duration_time,r = cycles / seconds",
                                         copies("instructions", 8), copies("instructions", 20)));

TEST_F(Forms, CountersThatOneTypeOfCoreLacksSurviveAMigration) {
  if (!is_hybrid()) GTEST_SKIP() << "this CPU has one type of core";
  OnOneCpu place;
  ASSERT_TRUE(place.move_among(core_types()[0].cpus));
  const int events = free_counters();
  const Set set(copies("instructions", events));
  Values values(events);
  ASSERT_OK(tare_start(set));
  spin(kMillion);
  EXPECT_THAT(set.read(), testing::Each(LoopOf(kMillion, kAssertions)));
  EXPECT_EQ(set.detail(events - 1).path, kUserPath) << set.detail(events - 1).path_reason;
  for (int move = 1; move < 20; move++) {
    if (!place.move_among(core_types()[move % 2].cpus)) GTEST_SKIP() << "only one type is allowed";
    ASSERT_GE(tare_read(set, values.data()), 0);
  }
}

}  // namespace
}  // namespace support
