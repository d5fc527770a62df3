// Threads that come and go, and fibers that share a thread.
#include <malloc.h>
#include <ucontext.h>

#include "support/outside_counter.h"
#include "support/regions.h"
#include "support/sanitizers.h"
#include "support/syscall_filter.h"
#include "support/workloads.h"

namespace {

using support::Calls;
using support::in_thread;
using support::pair;

class RegionFolds : public support::RegionTest {
 protected:
  static constexpr int kApart = 256;

  // The next thread is the first whose records others take over.
  static void reach_the_bound() {
    for (int i = 0; i < kApart; i++) in_thread([] { pair("early"); });
  }
  static uint64_t threads_in(const support::RegionFile &file) {
    uint64_t threads = 0;
    for (size_t t = 0; t < file.process().thread_count; t++)
      threads += 1 + file.thread(t).other_threads;
    return threads;
  }
};

TEST_F(RegionFolds, MemoryAndTheFileStopGrowing) {
  const auto file = measure("task-clock", [] {
    const auto churn = [](int threads) {
      for (int i = 0; i < threads; i++) {
        in_thread([] {
          for (int p = 0; p < 200; p++) pair(std::to_string(p).c_str());
        });
      }
    };
    churn(60);
    const auto size = std::filesystem::file_size(tare_region_output_file());
    const size_t heap = mallinfo2().uordblks;
    churn(140);
    EXPECT_EQ(std::filesystem::file_size(tare_region_output_file()), size);
    EXPECT_LE(mallinfo2().uordblks, heap + 4096);
  });
  ASSERT_EQ(file.calls().size(), 200U);
  for (const auto &[name, calls] : file.calls()) EXPECT_EQ(calls, 200U) << name;
  EXPECT_EQ(threads_in(file), 200U);
  EXPECT_EQ(file.process().thread_count, 42U);
}

TEST_F(RegionFolds, TotalsExtremesAndThreadsOfEachPathAreKept) {
  if (!support::may_count()) GTEST_SKIP() << "this user may not count anything";
  const auto file = measure("page-faults", [] {
    reach_the_bound();
    for (int i = 1; i <= 5; i++) {
      in_thread([i] {
        tare_region_begin(i % 2 == 0 ? "even" : "odd");
        tare_region_begin("work");
        support::touch_pages(i * 100);
        tare_region_end("work");
        tare_region_end(i % 2 == 0 ? "even" : "odd");
      });
    }
  });
  EXPECT_EQ(file.calls(),
            (Calls{{"early", kApart}, {"even", 2}, {"even/work", 2}, {"odd", 3}, {"odd/work", 3}}));
  ASSERT_EQ(file.process().thread_count, kApart + 1U);
  EXPECT_NE(file.thread(kApart - 1).id, 0);
  EXPECT_EQ(file.thread(kApart).id, 0);
  EXPECT_EQ(file.thread(kApart).other_threads, 4U);
  EXPECT_TRUE(file.thread(kApart).ended);
  EXPECT_EQ(file.path("odd/work").other_threads, 2U);
  EXPECT_EQ(file.path("even").other_threads, 1U);
  const tare_region_value &faults = file.value("odd/work");
  EXPECT_EQ(faults.status, TARE_EXACT);
  const int64_t slack = support::kIsSanitized ? 60 : 5;
  EXPECT_NEAR(faults.raw, 900, 3 * slack);
  EXPECT_NEAR(faults.minimum, 100, slack);
  EXPECT_NEAR(faults.maximum, 500, slack);
}

TEST_F(RegionFolds, MistakesAndOpenCallsStayWithTheirThread) {
  const auto file = measure("nothing", [] {
    reach_the_bound();
    for (int i = 0; i < 4; i++) {
      in_thread([] {
        tare_region_end("stray");
        tare_region_begin("left open");
        pair("inside");
        tare_region_begin(nullptr);
      });
    }
    in_thread([] { pair("after"); });
  });
  EXPECT_EQ(file.calls(),
            (Calls{{"early", kApart}, {"left open", 0}, {"left open/inside", 4}, {"after", 1}}));
  EXPECT_EQ(file.path("left open").abandoned, 4U);
  EXPECT_FALSE(file.path("left open").open);
  EXPECT_EQ(file.thread(kApart).too_long, 4U);
  ASSERT_EQ(file.process().mistake_count, 1U);
  EXPECT_EQ(tare_region_file_mistake(file.get(), 0)->count, 4U);
}

TEST_F(RegionFolds, ThreadsThatLiveAtOnceShareNothing) {
  const auto file = measure("task-clock", [] {
    reach_the_bound();
    for (int round = 0; round < 10; round++) {
      pthread_barrier_t all_marked;
      pthread_barrier_init(&all_marked, nullptr, 4);
      std::array<std::thread, 4> threads;
      for (auto &thread : threads) {
        thread = std::thread([&all_marked] {
          pair("work");
          pthread_barrier_wait(&all_marked);
          for (int i = 1; i < 1000; i++) pair("work");
        });
      }
      for (auto &thread : threads) thread.join();
    }
  });
  EXPECT_EQ(file.calls(), (Calls{{"early", kApart}, {"work", 40'000}}));
  EXPECT_EQ(file.process().thread_count, kApart + 4U);
  EXPECT_EQ(threads_in(file), kApart + 40U);
}

TEST_F(RegionFolds, AThreadThatCannotCountIsNotAddedToThoseThatCan) {
  if (!support::may_count()) GTEST_SKIP() << "this user may not count anything";
  const auto file = measure("page-faults", [] {
    reach_the_bound();
    in_thread([] { pair("counted"); });
    in_thread([] {
      ASSERT_TRUE(support::make_syscall_fail(SYS_perf_event_open, EACCES));
      pair("refused");
    });
    in_thread([] { pair("counted"); });
  });
  EXPECT_EQ(file.path("counted").calls, 2U);
  EXPECT_EQ(file.value("counted").status, TARE_EXACT);
  EXPECT_EQ(file.value("refused").status, TARE_NOT_COUNTED);
}

TEST_F(RegionFolds, FibersThatYieldInsideRegionsGiveWhatTheManualSays) {
  if (support::kIsSanitized) GTEST_SKIP() << "sanitizers do not follow swapcontext()";
  const auto file = measure("task-clock", [] {
    static ucontext_t first, second;
    std::vector<char> stack(1 << 20);
    getcontext(&second);
    second.uc_stack = {stack.data(), 0, stack.size()};
    second.uc_link = &first;
    const auto second_fiber = [] {
      pair("whole");
      tare_region_begin("second");
      swapcontext(&second, &first);
      EXPECT_EQ(tare_region_end("second"), -EINVAL);
    };
    makecontext(&second, second_fiber, 0);
    tare_region_begin("first");
    swapcontext(&first, &second);
    EXPECT_EQ(tare_region_end("first"), -EINVAL);
    swapcontext(&first, &second);
  });
  EXPECT_EQ(file.calls(), (Calls{{"first", 1}, {"first/whole", 1}, {"first/second", 0}}));
  EXPECT_EQ(file.path("first/second").abandoned, 1U);
  EXPECT_EQ(file.process().mistake_count, 1U);
}

}  // namespace
