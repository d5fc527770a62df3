// Page faults, which a set that is read often counts from a ring.
#include <array>
#include <random>

#include "software_test.h"
#include "support/regions.h"

namespace support {
namespace {

using FaultRing = SoftwareTest;

constexpr int64_t kSlack = 800;  // a sanitizer takes many faults of its own

// Reads as a program does that is worth a ring.
void read_often(const Set &set) {
  Values values(tare_event_count(set));
  for (int i = 0; i < 5000; i++) tare_read(set, values.data());
}

// The kernel's counts are taken just inside and just outside the set's. The set's two cannot be
// held to each other, as they are read in turn and a fault may come between.
void expect_the_kernels_count() {
  std::mt19937 random(3);
  const auto all = OutsideCounter::software(PERF_COUNT_SW_PAGE_FAULTS);
  const auto minor = OutsideCounter::software(PERF_COUNT_SW_PAGE_FAULTS_MIN);
  const auto kernels_counts = [&] { return std::array<int64_t, 2>{all.count(), minor.count()}; };
  const Set set("task-clock,page-faults,minor-faults");
  Values values(3);
  const auto before_start = kernels_counts();
  ASSERT_OK(tare_start(set));
  const auto after_start = kernels_counts();
  bool saw_ring = false, saw_read = false;
  for (int round = 0; round < 60; round++) {
    if (round % 10 != 0 && random() % 2 == 0) read_often(set);
    if (random() % 4 == 0) nap();
    touch_pages(round % 10 == 0 ? 9000 : 1 + static_cast<int64_t>(random() % 300));
    const auto before = kernels_counts();
    ASSERT_OK(tare_read(set, values.data()));
    const auto after = kernels_counts();
    for (size_t i = 0; i < after.size(); i++)
      ASSERT_THAT(values[1 + i], Between(before[i] - after_start[i], after[i] - before_start[i]))
          << "event " << 1 + i << " in round " << round;
    (set.detail(1).path == TARE_PATH_SOFTWARE ? saw_ring : saw_read) = true;
  }
  EXPECT_TRUE(saw_ring && saw_read);
}

TEST_F(FaultRing, GivesTheKernelsCountAsItComesAndGoes) {
  expect_the_kernels_count();
}

TEST_F(FaultRing, WorksForAnOrdinaryUser) {
  in_child([] {
    if (!drop_privileges() || !may_count()) GTEST_SKIP() << "an ordinary user may not count here";
    expect_the_kernels_count();
  });
}

TEST_F(FaultRing, KeepsEveryCallOutOfTheKernel) {
  if (read_syscalls() < 0) GTEST_SKIP() << "this kernel does not count a thread's read() calls";
  constexpr int kRounds = 5000;
  const Set set("task-clock,page-faults");
  Values values(2), totals(2);
  const int64_t before = read_syscalls();
  for (int i = 0; i < kRounds; i++) {
    tare_start(set);
    touch_pages(1);
    tare_read(set, values.data());
    tare_accumulate(set, totals.data());
    tare_reset(set);
    tare_stop(set, values.data());
  }
  EXPECT_LT(read_syscalls() - before, kRounds / 10);
  EXPECT_THAT(totals[1], FaultsOf(kRounds, kSlack));
}

TEST_F(FaultRing, StaysOffWhileFaultsOutnumberReads) {
  const Set set("page-faults");
  ASSERT_OK(tare_start(set));
  for (int round = 0; round < 200; round++) {
    touch_pages(20);
    ASSERT_EQ(set.detail().path, TARE_PATH_SYSCALL);
  }
  EXPECT_TRUE(mentions(set.detail().path_reason, {"seldom"}));
}

// The head of the ring that this process has mapped, in records.
int64_t records_written() {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    uintptr_t start = 0, end = 0;
    if (line.find("perf_event") != std::string::npos &&
        sscanf(line.c_str(), "%lx-%lx", &start, &end) == 2 &&
        end - start == 2 * static_cast<uintptr_t>(getpagesize()))
      return static_cast<int64_t>(reinterpret_cast<perf_event_mmap_page *>(start)->data_head / 8);
  }
  return -1;
}

TEST_F(FaultRing, StopsByItselfWhenTheReadsDo) {
  const Set set("page-faults");
  ASSERT_OK(tare_start(set));
  read_often(set);
  touch_pages(100);
  set.read();
  ASSERT_EQ(set.detail().path, TARE_PATH_SOFTWARE);
  touch_pages(20'000);
  EXPECT_THAT(records_written(), Between(4096, 4096 + 200));
  EXPECT_THAT(set.read()[0], FaultsOf(20'100, kSlack));
}

TEST_F(FaultRing, ASetOpensWithoutOneIfDescriptorsAreShort) {
  in_child([] {
    const int lowest_free = dup(STDOUT_FILENO);
    close(lowest_free);
    ASSERT_TRUE(lower_limit(RLIMIT_NOFILE, lowest_free + 1));
    const Set set("page-faults");
    ASSERT_OK(tare_start(set));
    read_often(set);
    touch_pages(kPages);
    EXPECT_THAT(set.read()[0], FaultsOf(kPages, kSlack));
    EXPECT_EQ(set.detail().path, TARE_PATH_SYSCALL);
  });
}

using FaultRingInRegions = RegionTest;

TEST_F(FaultRingInRegions, GivesEachCallItsOwnFaults) {
  if (!may_count()) GTEST_SKIP() << "this user may not call perf_event_open";
  const auto file = measure("page-faults", [] {
    touch_pages(1);
    for (int round = 0; round < 5; round++) {
      for (int i = 0; i < 3000; i++) {
        tare_region_begin("one");
        touch_pages(1);
        tare_region_end("one");
      }
      tare_region_begin("many");
      touch_pages(6000);
      tare_region_end("many");
    }
  });
  EXPECT_THAT(file.value("one").net, FaultsOf(15'000, kSlack));
  EXPECT_EQ(file.value("one").minimum, 1);
  EXPECT_THAT(file.value("many").net, FaultsOf(30'000, kSlack));
  EXPECT_EQ(file.value("many").status, TARE_EXACT);
}

}  // namespace
}  // namespace support
