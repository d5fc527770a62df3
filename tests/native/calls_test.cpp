// Each call on a set, in each of its states.
#include <cmath>

#include "software_test.h"

namespace support {
namespace {

class Counting : public SoftwareTest, public testing::WithParamInterface<uint64_t> {};
INSTANTIATE_TEST_SUITE_P(Software, Counting, ways_to_read(), name_of_way);

TEST_P(Counting, ReadsGiveTheCountSinceTheStart) {
  const Set set("page-faults", GetParam());
  touch_pages(kPages);
  ASSERT_OK(tare_start(set));
  touch_pages(kPages);
  EXPECT_THAT(set.read()[0], FaultsOf(kPages));
  touch_pages(kPages);
  EXPECT_THAT(set.stop()[0], FaultsOf(2 * kPages));
}

TEST_P(Counting, ValuesComeInTheOrderOfTheList) {
  const Set set("major-faults,task-clock,page-faults,context-switches,minor-faults", GetParam());
  ASSERT_OK(tare_start(set));
  touch_pages(kPages);
  burn_cpu(2 * kMillisecond);
  const Values values = set.stop();
  ASSERT_EQ(values.size(), 5U);
  EXPECT_THAT(values[0], FaultsOf(0));
  EXPECT_GT(values[1], kMillisecond);
  EXPECT_THAT(values[2], FaultsOf(kPages));
  EXPECT_THAT(values[3], Between(0, kPages - 1));
  EXPECT_THAT(values[4], FaultsOf(kPages));
}

TEST_P(Counting, AStoppedSetKeepsItsFinalCounts) {
  for (const char *events : {"page-faults,task-clock", "task-clock,context-switches"}) {
    const Set set(events, GetParam());
    ASSERT_OK(tare_start(set));
    touch_pages(kPages);
    const Values last = set.stop();
    const tare_detail detail = set.detail();
    touch_pages(kPages);
    nap();
    EXPECT_EQ(set.read(), last);
    EXPECT_EQ(set.detail().value, last[0]);
    EXPECT_EQ(set.detail().enabled_ns, detail.enabled_ns);
  }
}

TEST_P(Counting, StopNeedsNoArray) {
  const Set set("page-faults", GetParam());
  ASSERT_OK(tare_start(set));
  touch_pages(kPages);
  ASSERT_OK(tare_stop(set, nullptr));
  touch_pages(kPages);
  EXPECT_THAT(set.read()[0], FaultsOf(kPages));
}

TEST_P(Counting, EachStartCountsFromZero) {
  const Set set("page-faults", GetParam());
  for (int round = 0; round < 3; round++) {
    ASSERT_OK(tare_start(set));
    touch_pages(kPages);
    EXPECT_THAT(set.stop()[0], FaultsOf(kPages));
    touch_pages(kPages);
  }
}

TEST_P(Counting, AResetSetRunsOnFromZero) {
  const Set set("page-faults", GetParam());
  ASSERT_OK(tare_start(set));
  touch_pages(2 * kPages);
  ASSERT_OK(tare_reset(set));
  touch_pages(kPages);
  EXPECT_THAT(set.stop()[0], FaultsOf(kPages));
}

TEST_P(Counting, ResetLeavesAStoppedSetStoppedAtZero) {
  const Set set("page-faults,task-clock", GetParam());
  ASSERT_OK(tare_start(set));
  touch_pages(kPages);
  ASSERT_OK(tare_stop(set, nullptr));
  ASSERT_OK(tare_reset(set));
  touch_pages(kPages);
  EXPECT_EQ(set.read(), (Values{0, 0}));
}

TEST_P(Counting, AccumulateAddsAndResets) {
  const Set set("page-faults", GetParam());
  Values total{1'000'000};
  ASSERT_OK(tare_start(set));
  for (int round = 0; round < 3; round++) {
    touch_pages(kPages);
    ASSERT_OK(tare_accumulate(set, total.data()));
  }
  EXPECT_THAT(total[0], FaultsOf(1'000'000 + 3 * kPages));
  EXPECT_THAT(set.read()[0], FaultsOf(0));
}

TEST_P(Counting, AccumulateTakesAStoppedSetsCountsOnce) {
  const Set set("page-faults", GetParam());
  ASSERT_OK(tare_start(set));
  touch_pages(kPages);
  const Values last = set.stop();
  Values total{0};
  ASSERT_OK(tare_accumulate(set, total.data()));
  ASSERT_OK(tare_accumulate(set, total.data()));
  EXPECT_EQ(total, last);
}

// The loop does nothing else, so a gap between the read and the reset would lose much of the time.
TEST_P(Counting, AccumulateLosesNothing) {
  const auto kernel = OutsideCounter::software(PERF_COUNT_SW_TASK_CLOCK);
  const Set set("task-clock", GetParam());
  Values total{0};
  ASSERT_OK(tare_start(set));
  const int64_t begin = kernel.count();
  while (total[0] < 20 * kMillisecond) ASSERT_OK(tare_accumulate(set, total.data()));
  const int64_t spent = kernel.count() - begin;
  ASSERT_OK(tare_accumulate(set, total.data()));
  EXPECT_GE(total[0], spent * 99 / 100);
}

TEST_P(Counting, ALapGivesOneIntervalWithItsOwnTimes) {
  const Set set("page-faults", GetParam());
  const auto kernel = OutsideCounter::software(PERF_COUNT_SW_TASK_CLOCK);
  tare_detail first{}, second{};
  ASSERT_OK(tare_start(set));
  touch_pages(2 * kPages);
  burn_cpu(10 * kMillisecond);
  const int64_t begin = kernel.count();
  ASSERT_OK(tare_lap(set, &first, sizeof first));
  touch_pages(kPages);
  ASSERT_OK(tare_lap(set, &second, sizeof second));
  const int64_t spent = kernel.count() - begin;
  EXPECT_THAT(first.value, FaultsOf(2 * kPages));
  EXPECT_THAT(second.value, FaultsOf(kPages));
  EXPECT_THAT(static_cast<int64_t>(second.enabled_ns), Between(1, spent * 101 / 100));
}

TEST_P(Counting, OverlappingSetsAreIndependent) {
  const Set outer("page-faults", GetParam()), inner("page-faults", GetParam());
  ASSERT_OK(tare_start(outer));
  touch_pages(kPages);
  ASSERT_OK(tare_start(inner));
  touch_pages(kPages);
  EXPECT_THAT(inner.stop()[0], FaultsOf(kPages));
  touch_pages(kPages);
  EXPECT_THAT(outer.stop()[0], FaultsOf(3 * kPages));
}

using Calls = SoftwareTest;

TEST_F(Calls, TheExportedReadWorksLikeTheInlineOne) {
  const Set set("page-faults");
  int64_t value = 0;
  ASSERT_OK(tare_start(set));
  touch_pages(kPages);
  ASSERT_OK((tare_read)(set, &value));
  EXPECT_THAT(value, FaultsOf(kPages));
}

TEST_F(Calls, DetailsDescribeAnExactValue) {
  const Set set("page-faults,task-clock");
  ASSERT_OK(tare_start(set));
  touch_pages(kPages);
  const Values values = set.stop();
  for (size_t i = 0; i < values.size(); i++) {
    const tare_detail detail = set.detail(i);
    EXPECT_STREQ(detail.name, i == 0 ? "page-faults" : "task-clock");
    EXPECT_STREQ(detail.unit, i == 0 ? "" : "ns");
    EXPECT_EQ(detail.status, TARE_EXACT);
    EXPECT_EQ(detail.value, values[i]);
    EXPECT_EQ(detail.raw, values[i]);
    EXPECT_EQ(detail.real, static_cast<double>(values[i]));
    EXPECT_GT(detail.enabled_ns, 0U);
    EXPECT_EQ(detail.running_ns, detail.enabled_ns);
    EXPECT_EQ(detail.coverage, 1.0);
    EXPECT_STREQ(detail.cause, "");
    EXPECT_STRNE(detail.path_reason, "");
    EXPECT_EQ(detail.error, 0);
  }
}

TEST_F(Calls, BeforeTheFirstStartDetailsGiveNamesAndPathsOnly) {
  const Set set("page-faults");
  const tare_detail detail = set.detail();
  EXPECT_STREQ(detail.name, "page-faults");
  EXPECT_EQ(detail.path, TARE_PATH_SYSCALL);
  EXPECT_EQ(detail.status, TARE_NOT_COUNTED);
  EXPECT_EQ(detail.value, TARE_MISSING);
  EXPECT_TRUE(std::isnan(detail.real));
  EXPECT_TRUE(mentions(detail.cause, {"start"}));
}

TEST_F(Calls, DetailsFitAnOlderOrNewerCallersStruct) {
  const Set set("page-faults,task-clock");
  constexpr char kUntouched = 0x55;
  for (const size_t size : {offsetof(tare_detail, error), sizeof(tare_detail) + 16}) {
    std::vector<char> bytes(3 * size, kUntouched);
    ASSERT_GE(tare_details(set, reinterpret_cast<tare_detail *>(bytes.data()), size), 0);
    tare_detail second{};
    memcpy(&second, &bytes[size], std::min(size, sizeof second));
    EXPECT_STREQ(second.name, "task-clock");
    for (size_t i = sizeof second; i < size; i++) EXPECT_EQ(bytes[i], 0) << "unknown field";
    EXPECT_EQ(std::string(&bytes[2 * size], size), std::string(size, kUntouched));
  }
}

TEST_F(Calls, StatisticsCountRefreshes) {
  const Set set("task-clock");
  ASSERT_OK(tare_start(set));
  for (int switches = 0; switches < 20; switches++) {
    for (const int64_t seen = scheduler_switches(); scheduler_switches() == seen;) nap();
    set.read();
  }
  tare_statistics statistics{sizeof statistics, 0, 0, 0};
  ASSERT_OK(tare_get_statistics(set, &statistics));
  EXPECT_GE(statistics.refreshes, 20U);
}

TEST_F(Calls, StatisticsStayInsideAnOlderCallersStruct) {
  const Set set("task-clock");
  tare_statistics statistics{offsetof(tare_statistics, fallbacks), 99, 99, 99};
  ASSERT_OK(tare_get_statistics(set, &statistics));
  EXPECT_EQ(statistics.retries, 0U);
  EXPECT_EQ(statistics.fallbacks, 99U);
}

TEST(Library, NamesItsPathsAndVersion) {
  EXPECT_STREQ(tare_path_name(TARE_PATH_NONE), "none");
  EXPECT_STREQ(tare_path_name(TARE_PATH_RDPMC), "rdpmc");
  EXPECT_STREQ(tare_path_name(TARE_PATH_MRS), "mrs");
  EXPECT_STREQ(tare_path_name(TARE_PATH_SOFTWARE), "software");
  EXPECT_STREQ(tare_path_name(TARE_PATH_SYSCALL), "syscall");
  EXPECT_STREQ(tare_path_name(-1), "none");
  EXPECT_STREQ(tare_path_name(99), "none");
  EXPECT_STREQ(tare_version(), TARE_VERSION);
  EXPECT_EQ(TARE_VERSION, std::to_string(TARE_VERSION_MAJOR) + '.' +
                              std::to_string(TARE_VERSION_MINOR) + '.' +
                              std::to_string(TARE_VERSION_PATCH));
}

}  // namespace
}  // namespace support
