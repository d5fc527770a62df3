// The drop-in in a busy program.
#include "papi_test.h"
#include "support/crowds.h"
#include "support/regions.h"
#include "support/resources.h"
#include "support/sanitizers.h"
#include "support/signal_timer.h"

namespace support {
namespace {

constexpr int kStressPages = 8;

void count_and_leave(bool tidily) {
  int set = papi_set({"page-faults", "perf::TASK-CLOCK"});
  EXPECT_THAT(count_pages(set, kStressPages)[0], Between(kStressPages, kStressPages + 200));
  if (!tidily) {
    EXPECT_OK(PAPI_start(set));
    return;
  }
  EXPECT_OK(PAPI_cleanup_eventset(set));
  EXPECT_OK(PAPI_destroy_eventset(&set));
  EXPECT_OK(PAPI_unregister_thread());
}

void mark_pages() {
  EXPECT_OK(PAPI_hl_region_begin("work"));
  touch_pages(kStressPages);
  EXPECT_OK(PAPI_hl_region_end("work"));
}

class PapiStress : public RegionTest {
 protected:
  void run_papi(const Job &body) const {
    run(nullptr, [&] {
      alarm(120);
      setenv("PAPI_EVENTS", "perf::TASK-CLOCK", 1);
      setenv("PAPI_OUTPUT_DIRECTORY", root_.c_str(), 1);
      body();
    });
  }
};

TEST_F(PapiStress, AThousandThreadsCountAndShutdownFreesWhatTheyLeft) {
  const std::string before = held_resources();
  {
    const PapiLibrary library;
    come_and_go([](int i) { count_and_leave(i % 10 != 0); });
    int threads = 0;
    EXPECT_OK(PAPI_list_threads(nullptr, &threads));
    EXPECT_EQ(threads, 1);
  }
  EXPECT_EQ(held_resources(), before);
}

TEST_F(PapiStress, AThousandThreadsLoseNoRegion) {
  run_papi([] {
    come_and_go([](int) { mark_pages(); });
    EXPECT_EQ(RegionFile(tare_region_output_file()).calls(), (Calls{{"work", kThreads}}));
  });
}

// What is set up at its first use is the likeliest to be caught half done, so each round is new.
TEST_F(PapiStress, ChildrenForkedAsOtherThreadsBeginCount) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer's allocator may be locked in such a child";
  const auto use_all = [] {
    mark_pages();
    EXPECT_NE(PAPI_get_hardware_info(), nullptr);
    count_and_leave(true);
  };
  for (int round = 0; round < 10 && !HasFailure(); round++)
    run_papi([&] {
      const PapiLibrary library;
      std::thread first(use_all), second(use_all);
      std::deque<std::thread> forkers;
      for (int i = 0; i < 10; i++) {
        forkers.emplace_back([&] {
          in_child([&] {
            alarm(60);
            use_all();
          });
        });
        nap();
      }
      for (std::thread &forker : forkers) forker.join();
      first.join();
      second.join();
    });
}

TEST_F(PapiStress, AChildNeedsNoLockOfTheDynamicLinkers) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer's allocator may be locked in such a child";
  run_papi([] {
    const PapiLibrary library;
    in_child_with_the_linker_locked([] {
      alarm(20);
      mark_pages();
      EXPECT_NE(PAPI_get_executable_info()->address_info.text_start, nullptr);
      count_and_leave(true);
    });
  });
}

int set_in_handler;
volatile int papi_handler_reads, papi_handler_faults;

void read_papi_in_handler(int /*signal*/) {
  long long value = -1;
  if (PAPI_read(set_in_handler, &value) != PAPI_OK || value < 0 || value > 60'000'000'000LL)
    papi_handler_faults = papi_handler_faults + 1;
  papi_handler_reads = papi_handler_reads + 1;
}

TEST_F(PapiStress, AHandlerReadsTheRunningSet) {
  if (kSignalsAreHeldBack) GTEST_SKIP() << "ThreadSanitizer holds signals back";
  const PapiLibrary library;
  const int set = set_in_handler = papi_set({"perf::TASK-CLOCK"});
  ASSERT_OK(PAPI_start(set));
  const SignalTimer timer(read_papi_in_handler, 50);
  long long value = 0, total = 0;
  int results = 0;
  while (papi_handler_reads < 1000)
    results |= PAPI_read(set, &value) | PAPI_reset(set) | PAPI_accum(set, &total);
  EXPECT_OK(results);
  EXPECT_EQ(papi_handler_faults, 0);
}

}  // namespace
}  // namespace support
