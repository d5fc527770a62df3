// PAPI_write() in each state of a set, on software events.
#include "papi_test.h"

namespace support {
namespace {

enum class Kind : uint8_t { kPlain, kMultiplexed, kInherited };

// The second event is derived, and counts twice what the first does.
class PapiWrite : public PapiTest, public testing::WithParamInterface<Kind> {
 protected:
  void SetUp() override {
    PapiTest::SetUp();
    if (IsSkipped()) return;
    set_ = papi_set({"page-faults", "both = page-faults + minor-faults"});
    if (GetParam() == Kind::kMultiplexed) {
      ASSERT_OK(PAPI_set_multiplex(set_));
    }
    if (GetParam() != Kind::kInherited) return;
    PAPI_option_t option{};
    option.inherit = {set_, PAPI_INHERIT_ALL};
    ASSERT_OK(PAPI_set_opt(PAPI_INHERIT, &option));
  }

  int write(Counts values) const { return PAPI_write(set_, values.data()); }

  Counts read() const {
    Counts values(2, -1);
    EXPECT_OK(PAPI_read(set_, values.data()));
    return values;
  }

  static auto Are(int64_t first, int64_t second, int64_t pages) {
    return testing::ElementsAre(Between(first + pages, first + pages + kPages / 4),
                                Between(second + 2 * pages, second + 2 * pages + kPages / 2));
  }

  int set_ = PAPI_NULL;
};
INSTANTIATE_TEST_SUITE_P(, PapiWrite,
                         testing::Values(Kind::kPlain, Kind::kMultiplexed, Kind::kInherited));

TEST_P(PapiWrite, ARunningSetCountsOnFromTheValuesUntilItsNextStart) {
  ASSERT_OK(PAPI_start(set_));
  touch_pages(kPages);
  ASSERT_OK(write({1, 1}));
  ASSERT_OK(write({500'000, -900'000}));
  touch_pages(kPages);
  EXPECT_THAT(read(), Are(500'000, -900'000, kPages));
  EXPECT_TRUE(papi_state(set_) & PAPI_RUNNING);
  touch_pages(kPages);
  Counts last(2);
  ASSERT_OK(PAPI_stop(set_, last.data()));
  EXPECT_THAT(last, Are(500'000, -900'000, 2 * kPages));
  EXPECT_EQ(read(), last);
  EXPECT_THAT(count_pages(set_, kPages), Are(0, 0, kPages));
}

TEST_P(PapiWrite, AResetDropsTheValuesAndAnAccumulationTakesThemOnce) {
  ASSERT_OK(PAPI_start(set_));
  ASSERT_OK(write({500'000, 900'000}));
  ASSERT_OK(PAPI_reset(set_));
  EXPECT_THAT(read(), Are(0, 0, 0));
  ASSERT_OK(write({500'000, 900'000}));
  Counts totals{10'000, 20'000};
  for (int i = 0; i < 2; i++) {
    touch_pages(kPages);
    ASSERT_OK(PAPI_accum(set_, totals.data()));
  }
  EXPECT_THAT(totals, Are(510'000, 920'000, 2 * kPages));
  ASSERT_OK(PAPI_stop(set_, nullptr));
}

TEST_P(PapiWrite, AStoppedSetHoldsTheValuesWhetherOrNotItHasRun) {
  for (int round = 0; round < 2; round++) {
    ASSERT_OK(write({7, 9}));
    EXPECT_EQ(read(), (Counts{7, 9}));
    EXPECT_TRUE(papi_state(set_) & PAPI_STOPPED);
    EXPECT_THAT(count_pages(set_, kPages), Are(0, 0, kPages));
  }
  ASSERT_OK(write({7, 9}));
  Counts totals{1, 1};
  ASSERT_OK(PAPI_accum(set_, totals.data()));
  EXPECT_EQ(totals, (Counts{8, 10}));
  EXPECT_EQ(read(), (Counts{0, 0}));
}

TEST_P(PapiWrite, AnotherThreadSeesTheValues) {
  ASSERT_OK(PAPI_start(set_));
  ASSERT_OK(write({500'000, 900'000}));
  const auto are_written =
      testing::ElementsAre(Between(500'000, 600'000), Between(900'000, 999'999));
  in_thread([&] {
    EXPECT_THAT(read(), are_written);
    if (GetParam() != Kind::kInherited) {
      EXPECT_EQ(write({0, 0}), PAPI_EISRUN);
    }
    EXPECT_OK(PAPI_stop(set_, nullptr));
  });
  EXPECT_THAT(read(), are_written);
}

TEST_P(PapiWrite, AValueThatPassesTheLargestIsMissing) {
  ASSERT_OK(PAPI_start(set_));
  ASSERT_OK(write({LLONG_MAX, 0}));
  touch_pages(kPages);
  Counts values(2);
  EXPECT_EQ(PAPI_stop(set_, values.data()), PAPI_ECLOST);
  EXPECT_EQ(values[0], LLONG_MIN);
}

}  // namespace
}  // namespace support
