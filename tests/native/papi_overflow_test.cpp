#include <numeric>

#include "papi_test.h"
#include "support/sanitizers.h"

namespace support {
namespace {

class PapiOverflow : public PapiTest {
 protected:
  void SetUp() override {
    if (kSignalsAreHeldBack) GTEST_SKIP() << "ThreadSanitizer holds signals back";
    PapiTest::SetUp();
  }
};

thread_local std::array<int64_t, 3> calls_by_index;

void count_overflow(int set, void *, long long vector, void *context) {
  int index = 2, count = 1;
  if (context != nullptr && __builtin_popcountll(vector) == 1)
    PAPI_get_overflow_event_index(set, vector, &index, &count);
  calls_by_index[index]++;
}

void overflow_on_two_events() {
  calls_by_index = {};
  const int set = papi_set({"perf::PAGE-FAULTS", "perf::MINOR-FAULTS"});
  ASSERT_OK(PAPI_overflow(set, code_of("perf::PAGE-FAULTS"), 100, 0, count_overflow));
  ASSERT_OK(PAPI_overflow(set, code_of("perf::MINOR-FAULTS"), 250, 0, count_overflow));
  EXPECT_EQ(papi_state(set), PAPI_STOPPED | PAPI_OVERFLOWING);
  const Counts totals = count_pages(set, 10'000);
  EXPECT_THAT(totals, testing::Each(FaultsOf(10'000)));
  EXPECT_THAT(calls_by_index, testing::ElementsAre(totals[0] / 100, totals[1] / 250, 0));
}

TEST_F(PapiOverflow, TwoEventsCallTheirOwnThreadWithTheirOwnBitsAndKeepTheirTotals) {
  std::thread other(overflow_on_two_events);
  overflow_on_two_events();
  other.join();
}

TEST_F(PapiOverflow, TheBitFollowsTheEventAndAThresholdOfZeroEndsIt) {
  const int set = papi_set({"cs", "faults"}), code = code_of("faults");
  calls_by_index = {};
  ASSERT_OK(PAPI_overflow(set, code, 400, 0, count_overflow));
  ASSERT_OK(PAPI_remove_named_event(set, "cs"));
  count_pages(set, kPages);
  ASSERT_OK(PAPI_overflow(set, code, 0, 0, nullptr));
  count_pages(set, kPages);
  EXPECT_THAT(calls_by_index, testing::ElementsAre(2, 0, 0));
  EXPECT_EQ(papi_state(set), PAPI_STOPPED);
}

TEST_F(PapiOverflow, TheHandlerCanStopTheSet) {
  static long long at_stop;
  const int set = papi_set({"faults"});
  ASSERT_OK(PAPI_overflow(set, code_of("faults"), 400, 0,
                          [](int own, void *, long long, void *) { PAPI_stop(own, &at_stop); }));
  ASSERT_OK(PAPI_start(set));
  touch_pages(kPages);
  EXPECT_THAT(at_stop, FaultsOf(400, 20));
  EXPECT_EQ(PAPI_stop(set, nullptr), PAPI_ENOTRUN);
}

TEST_F(PapiOverflow, IsRefusedWhereNoCallCouldCome) {
  const int set = papi_set({"faults", "twice = 2 * faults"});
  EXPECT_EQ(PAPI_overflow(set, code_of("twice = 2 * faults"), 10, 0, count_overflow), PAPI_EINVAL);
  ASSERT_OK(PAPI_attach(set, getpid()));
  EXPECT_EQ(PAPI_overflow(set, code_of("faults"), 10, 0, count_overflow), PAPI_ECMP);
}

template <typename Bucket>
void expect_profile_of_one_instruction(int flags) {
  const int set = papi_set({"faults"});
  std::vector<Bucket> buckets(512);
  ASSERT_OK(PAPI_profil(buckets.data(), 512 * sizeof(Bucket), reinterpret_cast<void *>(touch_pages),
                        0x10000, set, code_of("faults"), 10, flags));
  count_pages(set, kPages);
  EXPECT_THAT(static_cast<int>(*std::max_element(buckets.begin(), buckets.end())),
              Between(99, 101));
  EXPECT_THAT(static_cast<int>(std::accumulate(buckets.begin(), buckets.end(), Bucket{0})),
              Between(99, 101));
}

TEST_F(PapiOverflow, AProfileFindsTheFaultingInstructionInBucketsOfEachSize) {
  expect_profile_of_one_instruction<uint16_t>(PAPI_PROFIL_POSIX);
  expect_profile_of_one_instruction<uint32_t>(PAPI_PROFIL_BUCKET_32);
  expect_profile_of_one_instruction<uint64_t>(PAPI_PROFIL_BUCKET_64);
}

TEST_F(PapiOverflow, WhatNoRegionHoldsGoesToTheCatchAllWhichDoesNotWrap) {
  const int set = papi_set({"faults"});
  std::array<uint16_t, 2> elsewhere{};
  uint16_t rest = UINT16_MAX - 150;
  std::array<PAPI_sprofil_t, 2> regions{
      {{elsewhere.data(), sizeof elsewhere, reinterpret_cast<void *>(count_overflow), 0x10000},
       {&rest, sizeof rest, nullptr, 2}}};
  ASSERT_OK(PAPI_sprofil(regions.data(), 2, set, code_of("faults"), 10, 0));
  const long long faults = count_pages(set, kPages)[0];
  EXPECT_EQ(rest, UINT16_MAX - 150 + faults / 10);
  count_pages(set, kPages);
  EXPECT_EQ(rest, UINT16_MAX);
  EXPECT_THAT(elsewhere, testing::Each(0));
}

}  // namespace
}  // namespace support
