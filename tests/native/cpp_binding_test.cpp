// tare.hpp: who owns a set, how failures arrive, and when a scoped region ends.
#include <tare/region_file.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <tare/tare.hpp>
#include <type_traits>

#include "software_test.h"
#include "support/first_stderr.h"
#include "support/resources.h"

namespace support {
namespace {

static_assert(!std::is_copy_constructible_v<tare::Set> && !std::is_copy_assignable_v<tare::Set>);
static_assert(std::is_nothrow_move_constructible_v<tare::Set>);
static_assert(std::is_nothrow_move_assignable_v<tare::Set>);
static_assert(!std::is_move_constructible_v<tare::ScopedRegion>);

class CppSet : public SoftwareTest {};

TEST_F(CppSet, Counts) {
  tare::Set set("page-faults,task-clock");
  ASSERT_EQ(set.size(), 2U);
  int64_t values[2], totals[2] = {};
  set.start();
  touch_pages(kPages);
  EXPECT_EQ(set.read(values), 0);
  EXPECT_THAT(values[0], FaultsOf(kPages));

  set.reset();
  touch_pages(2 * kPages);
  EXPECT_EQ(set.accumulate(totals), 0);
  EXPECT_THAT(totals[0], FaultsOf(2 * kPages));

  set.reset();
  touch_pages(3 * kPages);
  const std::vector<int64_t> last = set.stop();
  ASSERT_EQ(last.size(), 2U);
  EXPECT_THAT(last[0], FaultsOf(3 * kPages));
  EXPECT_EQ(set.read(), last);
  EXPECT_STREQ(set.details().at(1).name, "task-clock");
}

TEST_F(CppSet, AMoveHandsTheCountersOverAndTheLastOwnerClosesThem) {
  const auto before = descriptors().size();
  {
    tare::Set first("page-faults"), third("task-clock");
    first.start();
    touch_pages(kPages);
    tare::Set second(std::move(first));
    third = std::move(second);
    EXPECT_FALSE(first || second);  // NOLINT(bugprone-use-after-move)
    EXPECT_EQ(descriptors().size(), before + 2) << "the count of faults, and their ring";
    EXPECT_GE(third.stop().at(0), kPages);
  }
  EXPECT_EQ(descriptors().size(), before);
}

TEST_F(CppSet, AFailureThrowsTheLibrarysMessage) {
  try {
    const tare::Set set("no-such-event");
    ADD_FAILURE() << "it opened";
  } catch (const tare::Error &error) {
    EXPECT_THAT(error.what(), testing::HasSubstr("\"no-such-event\""));
    EXPECT_EQ(error.code(), std::errc::invalid_argument);
  }
  tare::Set empty;
  EXPECT_THROW(empty.start(), tare::Error);
  EXPECT_THROW(empty.read(), tare::Error);
}

TEST_F(CppSet, WhatIsNotCountedIsMissing) {
  tare::Set set("no-such-event,page-faults", TARE_ALLOW_MISSING);
  int64_t values[2];
  set.start();
  EXPECT_EQ(set.stop(values), TARE_SOME_NOT_COUNTED);
  EXPECT_EQ(values[0], TARE_MISSING);
}

TEST_F(CppSet, AMissingValueCanBeTestedForAndThrowsInArithmetic) {
  tare::Set set("no-such-event,page-faults", TARE_ALLOW_MISSING);
  set.start();
  touch_pages(kPages);
  const auto counts = set.stop();
  EXPECT_TRUE(counts[0] == TARE_MISSING && TARE_MISSING != counts[1]);
  EXPECT_FALSE(counts[0].counted());
  EXPECT_THROW(static_cast<void>(counts[1] - counts[0]), tare::Error);
  EXPECT_THROW(static_cast<void>(1.0 / counts.at(0)), tare::Error);
  EXPECT_THAT(counts[1] + 0, FaultsOf(kPages));
}

TEST(CppCounts, CanBeChangedLikeAVector) {
  tare::Counts best{50, 7, TARE_MISSING};
  const tare::Counts now{40, 9, 1};
  best[0] = std::min(best[0], now[0]);
  best.at(1) -= now[2];
  best[1] *= 1.5;
  auto copy = best[0];
  copy += 2;
  EXPECT_EQ(copy, 42);
  EXPECT_THROW(best[2] += 1, tare::Error);
  EXPECT_EQ(best, (std::vector<int64_t>{40, 9, TARE_MISSING}));
}

TEST_F(CppSet, APlainVectorWithAMissingValueComesWithItsCauseOnce) {
  forget_warnings();
  in_child([] {
    collect_warnings();
    for (const uint64_t flags : {int{TARE_ALLOW_MISSING}, 0, 0}) {
      tare::Set set(flags != 0 ? "expected = 1 / emulation-faults" : "r = 1 / alignment-faults",
                    flags);
      set.start();
      const std::vector<int64_t> values = set.stop();
      EXPECT_EQ(values[0], TARE_MISSING);
    }
  });
  std::string line;
  std::ifstream warnings(first_stderr_path);
  std::getline(warnings, line);
  EXPECT_TRUE(mentions(line.c_str(), {"alignment-faults", "TARE_MISSING", "zero"}));
  EXPECT_FALSE(std::getline(warnings, line)) << line;
}

// Finished calls by name, and -1 for a region that is open.
std::map<std::string, int64_t> recorded_calls() {
  std::map<std::string, int64_t> calls;
  tare_region_file *file = nullptr;
  EXPECT_EQ(tare_region_file_open(&file, tare_region_output_file()), 0) << tare_last_error();
  for (size_t i = 0; const tare_region_path *path = tare_region_file_path(file, i); i++) {
    calls[path->name] = path->open ? -1 : static_cast<int64_t>(path->calls);
  }
  tare_region_file_close(file);
  return calls;
}

void mark_and_throw(std::string name) {
  char buffer[] = "buffer";
  TARE_SCOPED_REGION("macro");
  const tare::ScopedRegion literal("literal"), built(name), reused(buffer);
  buffer[0] = 'B';
  name.assign("changed before the end");
  EXPECT_THAT(recorded_calls(), testing::Each(testing::Pair(testing::_, -1)));
  throw std::logic_error("leaving");
}

// A process has one region file, so this is the program's only test that marks.
TEST(CppRegion, EndsHoweverItsScopeIsLeft) {
  std::string folder = testing::TempDir() + "tare-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const tare_region_options options = {sizeof options, "task-clock", folder.c_str(), 0};
  ASSERT_OK(tare_region_configure(&options));

  for (int i = 0; i < 3; i++) EXPECT_THROW(mark_and_throw("built"), std::logic_error);
  const tare::Region region("by hand");
  EXPECT_EQ(region.begin(), 0);
  EXPECT_EQ(region.end(), 0);
  EXPECT_LT(region.end(), 0);
  const std::map<std::string, int64_t> expected = {
      {"macro", 3}, {"literal", 3}, {"built", 3}, {"buffer", 3}, {"by hand", 1}};
  EXPECT_EQ(recorded_calls(), expected);
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace support
