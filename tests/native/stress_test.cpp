// The library in a busy program. The event is one whose count for known work is known.
#include <dlfcn.h>

#include <set>

#include "support/crowds.h"
#include "support/outside_counter.h"
#include "support/regions.h"
#include "support/resources.h"
#include "support/samplers.h"
#include "support/sanitizers.h"
#include "support/sets.h"
#include "support/signal_timer.h"

namespace support {
namespace {

constexpr int kPages = 8;

const char *fast_events() {
  static const char *const events =
      has_pmu() ? "instructions,task-clock" : "task-clock,context-switches";
  return events;
}

using Stress = RegionTest;

TEST_F(Stress, AThousandThreadsCountAndLeaveNothingBehind) {
  const char *events = fast_events();
  const std::string before = held_resources();
  {
    const Set process("page-faults", in_scope(TARE_SCOPE_PROCESS));
    ASSERT_OK(tare_start(process));
    std::vector<tare_set *> left(kThreads);
    {
      int64_t last = 0;
      const Crowd reader(1, [&] {
        const int64_t now = process.read()[0];
        EXPECT_GE(now, std::exchange(last, now));
        nap();
      });
      come_and_go([&](int i) {
        const Set fast(events);
        ASSERT_OK(tare_open(&left[i], "page-faults", nullptr));
        ASSERT_OK(tare_start(fast));
        ASSERT_OK(tare_start(left[i]));
        touch_pages(kPages);
        nap();
        EXPECT_GT(fast.stop()[0], 0);
      });
    }
    int64_t sum = 0;
    for (tare_set *set : left) {
      int64_t faults = 0;
      EXPECT_OK(tare_read(set, &faults));
      EXPECT_THAT(faults, Between(kPages, kPages + 200));
      sum += faults;
    }
    EXPECT_GE(process.stop()[0], sum);
    EXPECT_EQ(perf_mappings(), 0);
    for (tare_set *set : left) tare_close(set);
  }
  EXPECT_EQ(held_resources(), before);
}

TEST_F(Stress, AThousandThreadsLoseNoRegion) {
  const RegionFile file = measure("page-faults", [] {
    const std::string before = held_resources();
    come_and_go([](int) {
      for (int call = 0; call < 3; call++) {
        tare_region_begin("work");
        touch_pages(kPages);
        tare_region_end("work");
      }
    });
    EXPECT_EQ(held_resources(), before);
  });
  EXPECT_EQ(file.calls(), (Calls{{"work", 3 * kThreads}}));
  for (size_t path = 0; path < file.process().path_count; path++) {
    const auto threads = static_cast<int64_t>(1 + file.path(path).other_threads);
    ASSERT_THAT(tare_region_file_value(file.get(), path, 1)->raw,
                Between(threads * 3 * kPages, threads * (3 * kPages + 200)));
  }
}

TEST_F(Stress, AThousandThreadsLoseNoRequest) {
  in_child([] {
    Sampler sampler(every(1'000'000, "cpu-clock", TARE_SAMPLE_MARKS, getpid()));
    {
      const Crowd recorder(1, [&] {
        sampler.drain();
        nap(10);
      });
      come_and_go([](int i) {
        tare_request_begin(i);
        tare_request_end();
      });
    }
    sampler.finish();
    std::set<uint64_t> ids;
    for (const Kept &mark : sampler.all(TARE_RECORD_END)) ids.insert(mark.id);
    EXPECT_EQ(ids.size(), size_t{kThreads}) << sampler.notes();
    EXPECT_EQ(sampler.totals.dropped_marks, 0U);
  });
}

void use_everything() {
  const Set named("PAPI_TOT_INS,skx::INST_RETIRED:ANY_P,page-faults", TARE_ALLOW_MISSING);
  const Set set("page-faults");
  ASSERT_OK(tare_start(set));
  EXPECT_OK(tare_region_begin("work"));
  tare_request_begin(1);
  touch_pages(kPages);
  tare_request_end();
  EXPECT_OK(tare_region_end("work"));
  EXPECT_GE(set.stop()[0], kPages);
}

TEST_F(Stress, ChildrenForkedAmongBusyThreadsCount) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer's allocator may be locked in such a child";
  constexpr size_t kForks = 100;
  run("page-faults", [] {
    const Crowd crowd(3, [] { in_thread(use_everything); });
    for (size_t i = 0; i < kForks && !HasFailure(); i++)
      in_child([] {
        alarm(60);
        use_everything();
      });
  });
  EXPECT_EQ(files().size(), kForks + 1);
}

// The first mark comes after the fork has begun, which then runs no handler that the mark adds.
TEST_F(Stress, AChildForkedDuringTheFirstMarkHasItsOwnMarks) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer's allocator may be locked in such a child";
  run("page-faults", [] {
    const auto mark = [] { in_thread([] { tare_request_begin(1), tare_request_end(); }); };
    pthread_atfork(mark, nullptr, nullptr);
    in_child([] { EXPECT_EQ(descriptors("memfd:").size(), 0U); });
    EXPECT_EQ(descriptors("memfd:").size(), 1U);
  });
}

tare_set *volatile interrupted_set;
volatile int handler_reads, handler_faults;

void read_in_handler(int /*signal*/) {
  int64_t values[2];  // NOLINT(*-avoid-c-arrays)
  errno = EDOM;
  const int result = tare_read(interrupted_set, values);
  if (result != 0 || errno != EDOM || values[0] < 0 || values[0] > INT64_C(60'000'000'000))
    handler_faults = handler_faults + 1;
  handler_reads = handler_reads + 1;
}

TEST_F(Stress, AHandlerReadsInTheMiddleOfEveryCall) {
  if (kSignalsAreHeldBack) GTEST_SKIP() << "ThreadSanitizer holds signals back";
  for (const uint64_t flags : {0, +TARE_NO_PARKING, +TARE_SYSCALL_READS}) {
    const Set set(fast_events(), flags);
    ASSERT_OK(tare_start(set));
    interrupted_set = set;
    handler_reads = handler_faults = 0;
    const SignalTimer timer(read_in_handler, 50);
    std::array<int64_t, 2> values{}, totals{};
    int results = 0;
    while (handler_reads < 1000)
      results |= tare_read(set, values.data()) | tare_reset(set) |
                 tare_accumulate(set, totals.data()) | tare_stop(set, values.data()) |
                 tare_start(set);
    EXPECT_OK(results);
    EXPECT_EQ(handler_faults, 0);
  }
}

TEST_F(Stress, EveryMoveBetweenProcessorsIsCounted) {
  constexpr int kMoves = 100;
  OnOneCpu place;
  if (!place.migrate()) GTEST_SKIP() << "there is one processor";
  const Set set(std::string("cpu-migrations,") + fast_events());
  ASSERT_GE(tare_start(set), 0);
  if (set.detail().error != 0) GTEST_SKIP() << set.detail().cause;
  Values last = set.read();
  for (int move = 1; move <= kMoves; move++) {
    ASSERT_TRUE(place.migrate());
    const Values now = set.read();
    ASSERT_EQ(now[0], move);
    ASSERT_THAT(now[1] - last[1], Between(1, 1'000'000'000));
    last = now;
  }
}

TEST_F(Stress, ACancelledThreadIsNotStoppedInsideAnOpen) {
  const std::string before = held_resources();
  bool finished = false;
  in_thread([&] {
    pthread_cancel(pthread_self());
    tare_options options = in_scope(TARE_SCOPE_PROCESS);
    tare_set *set = nullptr;
    options.flags = TARE_ALLOW_MISSING;
    finished = tare_open(&set, "page-faults,no::SUCH_EVENT", &options) >= 0 && tare_close(set) == 0;
  });
  EXPECT_TRUE(finished);
  EXPECT_EQ(held_resources(), before);
}

TEST_F(Stress, AThreadEndsAfterItsPluginWasClosed) {
  const RegionFile file = measure("task-clock", [] {
    const std::string before = held_resources();
    in_thread([] {
      const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
      void *plugin = dlopen((folder / "../lib/libtest_plugin.so").c_str(), RTLD_NOW);
      ASSERT_NE(plugin, nullptr) << dlerror();
      EXPECT_EQ(reinterpret_cast<int (*)()>(dlsym(plugin, "calibrate"))(), 0);
      EXPECT_EQ(dlclose(plugin), 0);
    });
    EXPECT_EQ(held_resources(), before);
  });
  EXPECT_EQ(file.calls(), (Calls{{"plugin", 1}}));
}

}  // namespace
}  // namespace support
