// Regions on hardware counters: their cost, taring and scaling.
#include <sys/mount.h>

#include "hardware_test.h"
#include "region_loops.h"
#include "support/regions.h"
#include "support/syscall_filter.h"

namespace {

using support::counts_run_high;
using support::pair;

constexpr const char *kTwoEvents = "cycles,instructions";
constexpr size_t kInstructions = 2;
constexpr int64_t kLoopInstructions = 2 * CHILDREN;

// The most instructions that a pair of marks may take.
#ifdef __x86_64__
constexpr int64_t kPair = 250, kPairByBuffer = 385;
#else
constexpr int64_t kPair = 207, kPairByBuffer = 304;
#endif

bool keep_cpu() {
  const sched_param lowest{1};
  return sched_setscheduler(0, SCHED_FIFO, &lowest) == 0;
}

class HardwareRegions : public support::RegionTest {
 protected:
  void SetUp() override {
    RegionTest::SetUp();
    if (!support::has_pmu()) GTEST_SKIP() << "this machine has no hardware counters";
  }
};

class EmulatedRegions : public HardwareRegions {
 protected:
  void SetUp() override {
    HardwareRegions::SetUp();
    if (!support::is_emulated()) GTEST_SKIP() << "needs the emulated machine";
  }

  // By a counter outside the library, in user and kernel mode.
  void expect_pair_costs_at_most(int64_t ceiling, const support::Job &parent) {
    run(kTwoEvents, [&] {
      const auto outside =
          support::OutsideCounter::instructions(support::OutsideCounter::kUserAndKernel);
      int64_t least = INT64_MAX;
      for (int batch = 0; batch < 5; batch++) {
        const int64_t before = outside.count();
        const int64_t idle = outside.count();
        parent();
        least = std::min(least, outside.count() - idle - (idle - before));
      }
      const int64_t cost = (least - KNOWN_LENGTH - kLoopInstructions) / CHILDREN;
      printf("a pair takes %lld instructions\n", static_cast<long long>(cost));
      EXPECT_LE(cost, ceiling);
      EXPECT_GE(cost, 50);
    });
  }

  void expect_parent_nets_to_its_own_work(const support::Job &parent) {
    NEEDS_EXACT_COUNTS();
    const auto file = measure(kTwoEvents, parent);
    EXPECT_NEAR(file.value("parent", kInstructions).net, KNOWN_LENGTH + kLoopInstructions,
                2 * CHILDREN);
    EXPECT_GT(file.value("parent", kInstructions).raw, 100 * CHILDREN);
    EXPECT_LE(tare_region_file_value(file.get(), 1, kInstructions)->net, 2 * CHILDREN);
  }
};

TEST_F(EmulatedRegions, APairByLiteralName) {
  expect_pair_costs_at_most(kPair, [] { mark_parent("a literal's length does not matter"); });
}

TEST_F(EmulatedRegions, APairByNameInABuffer) {
  expect_pair_costs_at_most(kPairByBuffer, [] { mark_parent(std::string("solve").c_str()); });
}

TEST_F(EmulatedRegions, APairByHandle) {
  expect_pair_costs_at_most(kPair, [] { mark_parent_of_handles("solve"); });
}

TEST_F(EmulatedRegions, KnownWorkNetsToItsLengthFromTheFirstCall) {
  NEEDS_EXACT_COUNTS();
  const auto file = measure(kTwoEvents, [] { mark_known_work(100); });
  const tare_region_value &value = file.value("known", kInstructions);
  EXPECT_NEAR(value.net, 100 * KNOWN_LENGTH, 100 * 4);
  EXPECT_GT(value.raw, value.net);
  EXPECT_EQ(value.noise, 0);
}

// A call with a switch in it also reads the kernel's pages, which only net values leave out.
TEST_F(EmulatedRegions, EqualCallsHaveEqualRawCountsFromTheFirst) {
  NEEDS_EXACT_COUNTS();
  if (geteuid() != 0) GTEST_SKIP() << "only root may keep other threads off the CPU";
  const auto file = measure(kTwoEvents, [] {
    ASSERT_TRUE(keep_cpu());
    mark_known_work(100);
  });
  const tare_region_value &value = file.value("known", kInstructions);
  EXPECT_EQ(value.minimum, value.maximum);
}

TEST_F(EmulatedRegions, AParentOfLiteralsNets) {
  expect_parent_nets_to_its_own_work([] { mark_parent("child"); });
}

TEST_F(EmulatedRegions, AParentOfLongNamesInABufferNets) {
  expect_parent_nets_to_its_own_work([] { mark_parent(std::string(100, 'x').c_str()); });
}

TEST_F(EmulatedRegions, AParentOfHandlesNets) {
  expect_parent_nets_to_its_own_work([] { mark_parent_of_handles("child"); });
}

TEST_F(EmulatedRegions, LaterCallsMakeNoSystemCall) {
  const auto file = measure(kTwoEvents, [] {
    // In a KVM guest a switch costs a read(), so nothing may preempt the thread there.
    ASSERT_TRUE(!support::emulates_kvm() || keep_cpu());
    const std::string buffer = "child";
    mark_parent(buffer.c_str());
    ASSERT_TRUE(support::forbid_syscalls());
    for (int i = 0; i < 100; i++) mark_parent(buffer.c_str());
    _exit(0);
  });
  EXPECT_EQ(file.path("parent/child").calls, 101U * CHILDREN);
}

TEST_F(HardwareRegions, ShortRegionsWithTooManyEventsAreScaledByTheirOwnTimes) {
  constexpr int kEvents = 18, kCalls = 10'000, kLength = 20'000;
  std::string events;
  for (int i = 0; i < kEvents; i++) events += "instructions,";
  const auto file = measure(events.c_str(), [] {
    tare_region_begin("all");
    for (int i = 0; i < kCalls; i++) {
      tare_region_begin("short");
      support::spin(kLength);
      tare_region_end("short");
    }
    tare_region_end("all");
  });
  for (size_t column = 1; column <= kEvents; column++) {
    const tare_region_value &value = file.value("all/short", column);
    EXPECT_EQ(value.status, TARE_ESTIMATED);
    EXPECT_GE(value.minimum, 0);
    EXPECT_GT(value.coverage, 0.05);
    EXPECT_LT(value.coverage, 0.95);
    EXPECT_NEAR(value.net, int64_t{kCalls} * kLength, 0.15 * kCalls * kLength);
    EXPECT_EQ(file.value("all", column).status, TARE_ESTIMATED);
  }
}

TEST_F(EmulatedRegions, BecomeExactAgainWhenTheCountersComeBack) {
  const support::OnOneCpu place;
  const auto file = measure("instructions", [] {
    tare_region_begin("all");
    {
      const support::CounterThief thief;
      pair("starved");
    }
    support::spin(20'000'000);
    mark_known_work(100);
    tare_region_end("all");
  });
  EXPECT_EQ(file.value("all/starved").status, TARE_NOT_COUNTED);
  EXPECT_EQ(file.value("all").status, TARE_ESTIMATED);
  EXPECT_EQ(file.value("all").exclusive_status, TARE_NOT_COUNTED);
  EXPECT_EQ(file.value("all/known").status, TARE_EXACT);
  EXPECT_LT(file.value("all/known").minimum, KNOWN_LENGTH + 200) << "a snapshot takes far more";
}

TEST_F(EmulatedRegions, AFullDiskGivesOneMessageAndNoSignal) {
  std::filesystem::create_directories(folder_);
  ASSERT_EQ(mount("none", folder_.c_str(), "tmpfs", 0, "size=64k"), 0);
  const auto file = measure(kTwoEvents, [] {
    for (int i = 0; i < 500; i++) {
      pair("old");
      pair(std::to_string(i).c_str());
    }
  });
  umount(folder_.c_str());
  EXPECT_EQ(message_count(), 1);
  EXPECT_NE(messages().find("No space left"), std::string::npos);
  EXPECT_EQ(file.path("old").calls, 500U);
}

}  // namespace
