// Tared sets, and the overhead of any set, as far as software events show them.
#include <tare/overflow.h>

#include <cmath>

#include "software_test.h"

namespace support {
namespace {

class NetSet : public SoftwareTest, public testing::WithParamInterface<uint64_t> {};
INSTANTIATE_TEST_SUITE_P(, NetSet, ways_to_read(), name_of_way);

// There are enough reads to switch the fault ring on, and enough faults to switch it off again.
TEST_P(NetSet, LosesNoneOfTheProgramsWork) {
  const Set set("page-faults,task-clock", GetParam() | TARE_NET);
  Values totals(2);
  ASSERT_OK(tare_start(set));
  for (int round = 0; round < 4; round++) {
    touch_pages(kPages / 4);
    for (int reads = 0; reads < 50; reads++) set.read();
    burn_cpu(kMillisecond);
    EXPECT_OK(tare_accumulate(set, totals.data()));
  }
  EXPECT_THAT(totals[0], FaultsOf(kPages));
  EXPECT_GT(totals[1], 3 * kMillisecond);
}

TEST_P(NetSet, Resumes) {
  const Set set("page-faults", GetParam() | TARE_NET);
  for (int round = 0; round < 2; round++) {
    ASSERT_OK(tare_resume(set));
    touch_pages(kPages);
    ASSERT_OK(tare_stop(set, nullptr));
    touch_pages(kPages);
  }
  EXPECT_THAT(set.read()[0], FaultsOf(2 * kPages));
}

TEST_P(NetSet, ACallThatFailsTakesNothingAway) {
  const Set set("page-faults", GetParam() | TARE_NET);
  ASSERT_OK(tare_start(set));
  touch_pages(kPages);
  EXPECT_EQ(tare_start(set), -EALREADY);
  EXPECT_EQ(tare_read(set, nullptr), -EINVAL);
  in_thread([&] { EXPECT_GE(set.read()[0], kPages); });
  EXPECT_THAT(set.stop()[0], FaultsOf(kPages));
}

class Overhead : public SoftwareTest {
 protected:
  static constexpr int64_t kWrappersPages = 50;

  static int faulting_wrapper(void *set) {
    const int error = tare_start(static_cast<tare_set *>(set));
    touch_pages(kWrappersPages);
    return error != 0 ? error : tare_stop(static_cast<tare_set *>(set), nullptr);
  }

  static void count_pages(tare_set *set, int64_t pages) {
    ASSERT_OK(tare_start(set));
    touch_pages(pages);
    ASSERT_GE(tare_stop(set, nullptr), 0);
  }
};

TEST_F(Overhead, IsMeasuredWhenTheSetHasStoppedAndChangesNoValue) {
  for (const uint64_t flags : {0, int{TARE_NO_PARKING}}) {
    const Set set("page-faults,task-clock,r = page-faults / task-clock", flags);
    EXPECT_TRUE(std::isnan(set.detail().overhead));
    count_pages(set, kPages);
    Values before(3), after(3);
    tare_read(set, before.data());
    const auto details = set.details();
    tare_read(set, after.data());
    EXPECT_EQ(after, before);
    EXPECT_EQ(details[0].value, before[0]);
    EXPECT_EQ(details[0].overhead, 0);
    EXPECT_GE(details[1].overhead, 0);
    EXPECT_TRUE(std::isnan(details[2].overhead));
  }
}

TEST_F(Overhead, OfAWrapperIsTakenOutBeforeFormulas) {
  const Set set("page-faults,square = page-faults * page-faults", TARE_NET);
  ASSERT_OK(tare_measure_overhead(set, faulting_wrapper, set));
  EXPECT_EQ(set.detail().status, TARE_NOT_COUNTED) << "the set has not been started";
  EXPECT_EQ(set.detail().overhead, kWrappersPages);
  count_pages(set, kWrappersPages + 10);
  const auto details = set.details();
  EXPECT_THAT(details[0].value, FaultsOf(10, 20));
  EXPECT_EQ(details[1].value, details[0].value * details[0].value);
}

TEST_F(Overhead, ACountBelowZeroIsZeroAndATotalMakesUpForIt) {
  const Set set("page-faults", TARE_NET);
  ASSERT_OK(tare_measure_overhead(set, faulting_wrapper, set));
  int64_t total = 0;
  ASSERT_OK(tare_start(set));
  EXPECT_OK(tare_accumulate(set, &total));
  EXPECT_EQ(total, 0);
  touch_pages(kPages);
  EXPECT_OK(tare_accumulate(set, &total));
  EXPECT_THAT(total, FaultsOf(kPages - 2 * kWrappersPages, kWrappersPages - 1));
}

TEST_F(Overhead, AnotherThreadSeesNoTrial) {
  const Set set("page-faults");
  count_pages(set, kPages);
  const auto trial = [](void *context) {
    const Set &tried = *static_cast<const Set *>(context);
    const int result = faulting_wrapper(tried);
    in_thread([&] { EXPECT_THAT(tried.read()[0], FaultsOf(kPages)); });
    return result;
  };
  EXPECT_OK(tare_measure_overhead(set, trial, const_cast<Set *>(&set)));
  EXPECT_THAT(set.read()[0], FaultsOf(kPages));
}

TEST_F(Overhead, ABadTrialIsRefusedAndTheValuesStay) {
  const Set set("page-faults");
  count_pages(set, kPages);
  tare_trial *const idle = [](void *) { return 0; };
  tare_trial *const endless = [](void *own) { return tare_start(static_cast<tare_set *>(own)); };
  tare_trial *const failing = [](void *) { return -EIO; };
  for (tare_trial *trial : {idle, endless, static_cast<tare_trial *>(nullptr)})
    EXPECT_TRUE(fails_with(tare_measure_overhead(set, trial, set), EINVAL, {"start", "stop"}));
  EXPECT_EQ(tare_measure_overhead(set, failing, set), -EIO);
  EXPECT_THAT(set.read()[0], FaultsOf(kPages));
  ASSERT_OK(tare_start(set));
  EXPECT_TRUE(fails_with(tare_measure_overhead(set, idle, set), EALREADY, {"running"}));
}

TEST_F(Overhead, IsOnlyForTheThreadScopeWithoutOverflow) {
  EXPECT_TRUE(fails_with(Set("page-faults", in_scope(TARE_SCOPE_PROCESS, 0, TARE_NET)).opened(),
                         EINVAL, {"TARE_NET", "TARE_SCOPE_THREAD"}));
  const Set wide("page-faults", in_scope(TARE_SCOPE_INHERIT));
  count_pages(wide, 1);
  EXPECT_TRUE(std::isnan(wide.detail().overhead));

  tare_set *set = nullptr;
  const tare_options net = with_flags(TARE_NET);
  tare_overflow_options overflow{};
  overflow.size = sizeof overflow;
  EXPECT_TRUE(fails_with(tare_open_with_overflow(&set, "page-faults", &net, &overflow), EINVAL,
                         {"TARE_NET"}));
}

}  // namespace
}  // namespace support
