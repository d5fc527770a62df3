// Known work nets to its length whatever the regions count, and whichever thread marks it.
#include "hardware_test.h"
#include "region_loops.h"
#include "settings.h"
#include "support/regions.h"

namespace {

class Taring : public support::RegionTest {
 protected:
  static constexpr int kParents = 60;
  static constexpr int64_t kParentsOwnWork = int64_t{kParents} * (KNOWN_LENGTH + 2 * CHILDREN);

  void SetUp() override {
    RegionTest::SetUp();
    if (!support::is_emulated()) GTEST_SKIP() << "needs the emulated machine";
    NEEDS_EXACT_COUNTS();
  }

  static void mark_all() {
    for (int i = 0; i < kParents; i++) {
      mark_known_work(100);
      mark_parent("child");
    }
  }

  // The column counts `times` for each instruction. Each call is right within a few of those.
  static void expect_exact(const support::RegionFile &file, size_t column, int64_t times = 1) {
    const int64_t calls = int64_t{kParents} * 100, children = int64_t{kParents} * CHILDREN;
    EXPECT_EQ(file.value("known", column).status, TARE_EXACT);
    EXPECT_NEAR(file.value("known", column).net, times * calls * KNOWN_LENGTH, times * calls * 4);
    EXPECT_NEAR(file.value("parent", column).net, times * kParentsOwnWork, times * children * 2);
    EXPECT_LE(file.value("parent/child", column).net, times * children * 2);
  }
};

TEST_F(Taring, OfSumsAndDifferences) {
  const auto file = measure("s = 3 * instructions,d = 5 * instructions - instructions", mark_all);
  expect_exact(file, 1, 3);
  expect_exact(file, 2, 4);
}

TEST_F(Taring, BesideAMissingEventARatioAndElapsedTime) {
  expect_exact(measure("no-such-event,ipc,duration_time,instructions", mark_all), 4);
}

// A mark after a sleep asks the kernel whether the events are still on.
TEST_F(Taring, ByReadIsTheSameAfterASleep) {
  const support::Setting by_read(support::user_reads_file(), 0);
  constexpr int64_t kCalls = 100;
  const auto file = measure("instructions", [] {
    for (int call = 0; call < kCalls; call++) {
      support::nap();
      mark_known_work(1);
    }
  });
  EXPECT_NEAR(file.value("known").net, kCalls * KNOWN_LENGTH, kCalls * 40);
}

TEST_F(Taring, BesideAFraction) {
  expect_exact(measure("instructions,seconds", mark_all), 1);
}

// The marks are too few for a ring of faults, or the faults too many, or neither.
TEST_F(Taring, BesidePageFaults) {
  for (const auto &[calls, faults] : {std::pair(5, 0), {300, 10}, {3000, 0}}) {
    SCOPED_TRACE(std::to_string(calls) + " calls");
    const auto file = measure("instructions,page-faults", [calls = calls, faults = faults] {
      tare_region_begin("all");
      for (int call = 0; call < calls; call++) {
        mark_known_work(1);
        if (faults > 0) support::touch_pages(faults);
      }
      tare_region_end("all");
    });
    EXPECT_NEAR(file.value("all/known").net, calls * KNOWN_LENGTH, calls * 40);
    // A forked child can fault once on the work's code page.
    EXPECT_LE(file.value("all/known", 2).raw, 1);
    EXPECT_GE(file.value("all").net, calls * KNOWN_LENGTH);
    EXPECT_LT(file.value("all").net, calls * (KNOWN_LENGTH + 500) + 3000);
    std::filesystem::remove_all(folder_);
  }
}

TEST_F(Taring, OfOneTypesEventIsUnknownOnceTheThreadHasBeenOnAnother) {
  if (!support::is_hybrid()) GTEST_SKIP() << "this CPU has one type of core";
  for (const int types : {1, 2}) {
    const auto file = measure("cpu_core/instructions/,instructions", [types] {
      support::OnOneCpu place;
      for (int type = 0; type < types; type++) {
        ASSERT_TRUE(place.move_among(support::core_types()[type].cpus));
        mark_known_work(50);
      }
    });
    const tare_region_value &value = file.value("known");
    if (types == 1)
      EXPECT_NEAR(value.net, 50 * KNOWN_LENGTH, 50 * 4);
    else
      EXPECT_GE(value.noise, value.net);
    EXPECT_NEAR(file.value("known", 2).net, types * 50 * KNOWN_LENGTH, types * 50 * 4);
    std::filesystem::remove_all(folder_);
  }
}

TEST_F(Taring, OfAFractionAmongEventsThatTakeTurns) {
  const std::string events = "h = instructions / 2," + support::copies("instructions", 12);
  const auto file = measure(events.c_str(), [] {
    const support::OnOneCpu place;
    mark_known_work(20'000);
  });
  constexpr double kWork = 20'000.0 * KNOWN_LENGTH;
  EXPECT_NEAR(file.value("known", 1).net * file.column(1).scale, kWork / 2, 0.05 * kWork);
  EXPECT_NEAR(file.value("known", 13).net, kWork, 0.1 * kWork);
  EXPECT_NEAR(file.value("known", 0).net, kWork, 0.1 * kWork);
}

TEST_F(Taring, AcrossTypesOfCore) {
  if (!support::is_hybrid()) GTEST_SKIP() << "this CPU has one type of core";
  const auto file = measure("cycles,instructions", [] {
    support::OnOneCpu place;
    for (int i = 0; i < kParents; i++) {
      ASSERT_TRUE(place.move_among(support::core_types()[i % 2].cpus));
      mark_known_work(100);
      mark_parent("child");
    }
  });
  expect_exact(file, 2);
}

TEST_F(Taring, InALaterThread) {
  const auto file = measure("cycles,instructions", [] {
    support::pair("first");
    support::in_thread(mark_all);
  });
  expect_exact(file, 2);
}

TEST_F(Taring, OfADifferenceBelowZeroMarksTheValue) {
  const auto file = measure("instructions,d = instructions - 2 * instructions", mark_all);
  expect_exact(file, 1);
  EXPECT_EQ(file.value("known", 2).raw, 0);
  EXPECT_EQ(file.value("known", 2).status, TARE_ESTIMATED);
}

// Estimates go by time, which has the kernel's share too, so they are held to a part of what the
// marks cost. Untared, a parent is hundreds of times its own work.
TEST_F(Taring, OfEventsThatTakeTurns) {
  constexpr int kEvents = 14;
  const auto file = measure(support::copies("instructions", kEvents).c_str(), [] {
    const support::OnOneCpu place;
    tare_region_begin("all");
    mark_known_work(20'000);
    for (int i = 0; i < kParents; i++) mark_parent("child");
    tare_region_end("all");
  });
  for (size_t column = 1; column <= kEvents; column++) {
    SCOPED_TRACE(column);
    const tare_region_value &known = file.value("all/known", column),
                            &all = file.value("all", column);
    EXPECT_EQ(known.status, TARE_ESTIMATED);
    EXPECT_NEAR(known.net, 20'000 * KNOWN_LENGTH, 0.03 * 20'000 * KNOWN_LENGTH);
    EXPECT_GT(known.raw, 1.1 * known.net);
    const int64_t work = 20'000 * (KNOWN_LENGTH + 2) + kParentsOwnWork;
    EXPECT_NEAR(all.net, work, 0.03 * static_cast<double>(all.raw - work));
  }
}

}  // namespace
