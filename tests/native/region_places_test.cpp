// Threads that stand under another's path, and the bytes of regions.
#include "support/outside_counter.h"
#include "support/regions.h"
#include "support/workloads.h"

namespace {

using support::Calls;
using support::in_thread;
using support::pair;

class RegionPlaces : public support::RegionTest {
 protected:
  // Of a thread that has ended by the time that the place is used.
  static const tare_region_place *place_of(const std::vector<const char *> &names) {
    const tare_region_place *place = nullptr;
    in_thread([&] {
      for (const char *name : names) tare_region_begin(name);
      place = tare_region_here();
      for (auto name = names.rbegin(); name != names.rend(); ++name) tare_region_end(*name);
    });
    return place;
  }
  static size_t find(const support::RegionFile &file, size_t thread, const std::string &name) {
    for (size_t i = 0; i < file.process().path_count; i++)
      if (file.path(i).thread == thread && file.full_name(i) == name) return i;
    throw std::runtime_error("no path " + name);
  }
};

TEST_F(RegionPlaces, AWorkerStandsUnderThePlaceAndAddsNothingToIt) {
  const auto file = measure("task-clock", [] {
    const tare_region_place *place = place_of({"step", "solve"});
    for (int i = 0; i < 3; i++) {
      EXPECT_EQ(tare_region_borrow(place), 0);
      EXPECT_EQ(tare_region_here(), place);
      pair("work");
      pair(std::string("by content").c_str());
      EXPECT_EQ(tare_region_borrow(nullptr), 0);
      EXPECT_EQ(tare_region_here(), nullptr);
      pair("idle");
    }
    tare_region_borrow(place);
    pair("work");
  });
  EXPECT_EQ(file.calls(), (Calls{{"step", 1},
                                 {"step/solve", 1},
                                 {"step/solve/work", 4},
                                 {"step/solve/by content", 3},
                                 {"idle", 3}}));
  for (size_t i = 0; i < file.process().path_count; i++) {
    const tare_region_path &path = file.path(i);
    EXPECT_EQ(path.borrowed, path.calls == 0) << file.full_name(i);
    EXPECT_FALSE(path.open || path.abandoned) << file.full_name(i);
    EXPECT_EQ(tare_region_file_value(file.get(), i, 0)->exclusive_status, TARE_EXACT);
  }
}

TEST_F(RegionPlaces, ThreadsWithTheSamePathShareAPlace) {
  run("task-clock", [] {
    EXPECT_EQ(place_of({"a", "b"}), place_of({"a", "b"}));
    EXPECT_NE(place_of({"a", "b"}), place_of({"b"}));
  });
}

TEST_F(RegionPlaces, TheTopStartsNothing) {
  run("task-clock", [] {
    EXPECT_EQ(tare_region_borrow(tare_region_here()), 0);
    EXPECT_EQ(tare_region_add_bytes(1), -EINVAL);
  });
  EXPECT_TRUE(files().empty());
}

TEST_F(RegionPlaces, ABorrowedPathIsNotOpenAndAnOpenRegionStaysPut) {
  const auto file = measure("task-clock", [] {
    const tare_region_place *place = place_of({"solve"});
    tare_region_begin("own");
    EXPECT_EQ(tare_region_borrow(tare_region_here()), 0);
    EXPECT_EQ(tare_region_borrow(place), -EBUSY);
    EXPECT_EQ(tare_region_borrow(nullptr), -EBUSY);
    pair("inside");
    tare_region_end("own");
    pair("solve");
    tare_region_borrow(place);
    EXPECT_EQ(tare_region_end("solve"), -EINVAL);
    EXPECT_EQ(tare_region_add_bytes(1), -EINVAL);
    EXPECT_EQ(tare_region_peek("solve", nullptr, 0, nullptr), -EINVAL);
    EXPECT_EQ(tare_region_release(), 0);
    tare_region_begin("left open");
  });
  EXPECT_EQ(file.calls(),
            (Calls{{"solve", 2}, {"own", 1}, {"own/inside", 1}, {"solve/left open", 0}}));
  EXPECT_TRUE(file.path("solve/left open").open);
  EXPECT_FALSE(file.path(find(file, 1, "solve")).open);
}

TEST_F(RegionPlaces, APathMayBeBothBorrowedAndCalled) {
  if (!support::may_count()) GTEST_SKIP() << "this user may not count anything";
  const auto file = measure("page-faults", [] {
    const tare_region_place *place = place_of({"solve"});
    for (int i = 0; i < 2; i++) {
      tare_region_borrow(place);
      tare_region_begin("work");
      support::touch_pages(1000);
      tare_region_end("work");
      tare_region_borrow(nullptr);
      tare_region_begin("solve");
      support::touch_pages(100);
      tare_region_end("solve");
    }
  });
  const size_t solve = find(file, 1, "solve");
  EXPECT_EQ(file.path(solve).calls, 2U);
  EXPECT_EQ(file.path(solve).other_threads, 0U);
  EXPECT_TRUE(file.path(solve).borrowed);
  const tare_region_value &faults = *tare_region_file_value(file.get(), solve, 1);
  EXPECT_GE(faults.raw, 200);
  EXPECT_LT(faults.raw, 1000);
  EXPECT_EQ(faults.exclusive_status, TARE_ESTIMATED);
}

TEST_F(RegionPlaces, ThreadsThatOnlyBorrowedAreNotAmongAPathsThreads) {
  const auto file = measure("task-clock", [] {
    const tare_region_place *place = place_of({"solve"});
    for (int i = 0; i < 255; i++) in_thread([] { pair("early"); });
    for (int i = 0; i < 5; i++) {
      in_thread([&] {
        if (i % 2 == 1) pair("solve");
        tare_region_borrow(place);
        pair("work");
      });
    }
  });
  const tare_region_path &solve = file.path(find(file, 256, "solve"));
  EXPECT_EQ(solve.other_threads, 1U);
  EXPECT_EQ(solve.abandoned, 0U);
  EXPECT_EQ(file.path("solve/work").other_threads, 4U);
}

TEST_F(RegionPlaces, AForkedChildGoesOnUnderThePlaceInItsOwnFile) {
  run("task-clock", [] {
    tare_region_borrow(place_of({"solve"}));
    tare_region_begin("work");
    support::in_child([] {
      EXPECT_EQ(tare_region_add_bytes(5), 0);
      pair("child");
      EXPECT_EQ(tare_region_end("work"), 0);
      EXPECT_EQ(tare_region_borrow(nullptr), 0);
      pair("top");
    });
    tare_region_end("work");
  });
  ASSERT_EQ(files().size(), 2U);
  support::RegionFile parent(files()[0]), child(files()[1]);
  if (parent.process().started_ns > child.process().started_ns) std::swap(parent, child);
  EXPECT_EQ(parent.calls(), (Calls{{"solve", 1}, {"solve/work", 1}}));
  EXPECT_EQ(parent.path("solve/work").bytes, 0U);
  EXPECT_EQ(child.calls(),
            (Calls{{"solve", 0}, {"solve/work", 0}, {"solve/work/child", 1}, {"top", 1}}));
  EXPECT_FALSE(child.path("solve").inherited);
  EXPECT_TRUE(child.path("solve/work").inherited);
  EXPECT_FALSE(child.path("solve/work/child").inherited);
}

using RegionBytes = support::RegionTest;

TEST_F(RegionBytes, OnlyThoseOfCallsThatEndedCount) {
  const auto file = measure("task-clock", [] {
    const auto begin_with = [](const char *name, uint64_t bytes) {
      tare_region_begin(name);
      EXPECT_EQ(tare_region_add_bytes(bytes), 0);
    };
    begin_with("outer", 1);
    begin_with("send", 20);
    tare_region_add_bytes(300);
    tare_region_end("send");
    pair("send");
    begin_with("send", 4000);  // abandoned
    tare_region_end("outer");
    begin_with("outer", 50000);
    begin_with("send", uint64_t{1} << 40);
    tare_region_end("send");
    begin_with("send", 600000);
  });
  EXPECT_EQ(file.path("outer").bytes, 1U);
  EXPECT_EQ(file.path("outer/send").bytes, (uint64_t{1} << 40) + 320);
}

}  // namespace
