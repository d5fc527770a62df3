// Counting for each request, with software events.
#include <atomic>
#include <list>

#include "collecting.h"
#include "released_marks.h"
#include "software_test.h"
#include "support/sanitizers.h"
#include "support/syscall_filter.h"

namespace support {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// A sanitizer, or the first touch of the test's own code, adds these.
constexpr int64_t kStrayFaults = kIsSanitized ? 250 : 40;

class RequestCounts : public SoftwareTest {
 protected:
  void SetUp() override {
    SoftwareTest::SetUp();
    serve_requests(0, 1);  // closes what an earlier test's recording has left
  }

  static void serve_pages(uint64_t id, int64_t pages) {
    tare_request_begin(id);
    tare_request_kind("pages");
    touch_pages(pages);
    tare_request_end();
  }

  static testing::Matcher<std::vector<int64_t>> Faults(int64_t pages) {
    return ElementsAre(FaultsOf(pages, kStrayFaults));
  }

  static size_t counters_open() { return descriptors("[perf_event]").size(); }
};

TEST_F(RequestCounts, HoldWhatHappenedInsideEachPart) {
  Collector collector("page-faults,task-clock");
  tare_request_begin(1);
  touch_pages(300);
  tare_request_pause();
  touch_pages(500);
  collector.drain();
  EXPECT_THAT(collector.counted[1], ElementsAre(FaultsOf(300, kStrayFaults), testing::Gt(0)));
  tare_request_resume(1);
  burn_cpu(5 * kMillisecond);
  errno = EDOM;
  tare_request_end();
  EXPECT_EQ(errno, EDOM);
  tare_request_end();
  collector.finish();
  EXPECT_THAT(collector.counted[1],
              ElementsAre(FaultsOf(0, kStrayFaults), testing::Ge(4 * kMillisecond)));
  EXPECT_EQ(collector.all(TARE_RECORD_COUNTS).size(), 2U);
  EXPECT_EQ(collector.notes, "");
  EXPECT_GT(collector.counts.extras_ns, 0U);
}

// The child has a new ring, whose pages are all untouched.
TEST_F(RequestCounts, LeaveOutTheMarksOwnPageFaults) {
  in_child([] {
    serve_requests(0, 1);
    Collector collector("page-faults");
    for (uint64_t id = 0; id < 10'000; id++) {
      tare_request_begin(id);
      tare_request_kind("a kind of three entries");
      tare_request_end();
    }
    collector.finish();
    int64_t faults = 0;
    for (uint64_t id = 0; id < 10'000; id++) faults += collector.counted.at(id).at(0);
    EXPECT_THAT(faults, Between(0, kIsSanitized ? 10'000 : 10));
  });
}

TEST_F(RequestCounts, GoOnWhileTheRecorderChangesItsTerms) {
  Collector collector("page-faults", Collector::kAttach, kMillisecond);
  tare_request_begin(1);
  touch_pages(100);
  lone_collector_want_usage(collector.get(), false);
  touch_pages(100);
  tare_request_end();
  collector.finish();
  EXPECT_THAT(collector.counted[1], Faults(200));
}

TEST_F(RequestCounts, FollowALaterRecordersEvents) {
  {
    const Collector first("task-clock");
    tare_request_begin(1);
  }
  Collector second("page-faults");
  tare_request_end();
  serve_pages(2, 100);
  second.finish();
  EXPECT_EQ(second.counted.size(), 1U);
  EXPECT_THAT(second.counted[2], Faults(100));
}

TEST_F(RequestCounts, EndWithEachOfManyShortThreads) {
  constexpr uint64_t kThreads = 1000;
  Collector collector("page-faults");
  const std::string before = held_resources();
  for (uint64_t id = 0; id < kThreads; id++) in_thread([id] { serve_pages(id, 50); });
  EXPECT_EQ(held_resources(), before);
  collector.finish();
  for (uint64_t id = 0; id < kThreads; id++) ASSERT_THAT(collector.counted[id], Faults(50));
  EXPECT_GT(collector.counts.extras_ns, kThreads * 1000);
}

TEST_F(RequestCounts, AreClosedForIdleThreadsOnceTheRecordingEnds) {
  std::list<Worker> workers;
  {
    const Collector collector("task-clock");
    for (int i = 0; i < 12; i++)
      workers.emplace_back(Worker::kThread, [] { tare_request_begin(1); }).do_job();
    EXPECT_EQ(counters_open(), 12U);
  }
  serve_requests(0, 1);
  EXPECT_EQ(counters_open(), 0U);
  EXPECT_EQ(perf_mappings(), 0);
  Collector again("page-faults");
  workers.front().do_job();
  EXPECT_GT(counters_open(), 0U);
}

TEST_F(RequestCounts, SurviveRecordingsThatComeAndGoUnderBusyThreads) {
  if (kSignalsAreHeldBack)
    GTEST_SKIP() << "ThreadSanitizer does not see memfd_create() take a closed descriptor's number";
  std::atomic<bool> is_over{false};
  std::vector<std::thread> threads(3);
  for (std::thread &thread : threads) {
    thread = std::thread([&] {
      while (!is_over) in_thread([] { serve_requests(0, 20); });
    });
  }
  for (int round = 0; round < 10; round++) {
    Collector collector("task-clock");
    while (collector.counted.empty()) collector.drain();
  }
  is_over = true;
  for (std::thread &thread : threads) thread.join();
  EXPECT_EQ(counters_open(), 0U);
}

TEST_F(RequestCounts, AreClosedWhenTheRecorderIsKilled) {
  in_child([] {
    serve_requests(0, 1);
    const pid_t program = getpid();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    Worker recorder(Worker::kProcess, [program] {
      static const Collector collector("task-clock", Collector::kAttach, 0, program);
    });
    recorder.do_job();
    serve_requests(0, 1);
    EXPECT_EQ(counters_open(), 1U);
    kill(recorder.id(), SIGKILL);
    recorder.end();
    // Far fewer marks than would fill the ring.
    for (int i = 0; i < 1000 && counters_open(); i++) {
      usleep(10'000);
      serve_requests(0, 1);
    }
    EXPECT_EQ(counters_open(), 0U);
  });
}

TEST_F(RequestCounts, AreAForkedChildsOwn) {
  Collector collector("page-faults");
  serve_pages(1, 10);
  tare_request_begin(2);
  in_child([] {
    EXPECT_EQ(counters_open(), 0U);
    serve_pages(0, 1);
    serve_pages(3, 700);
  });
  touch_pages(300);
  tare_request_end();
  collector.finish();
  EXPECT_THAT(collector.counted[2], ElementsAre(FaultsOf(300, 690)));
  EXPECT_THAT(collector.counted[3], Faults(700));
}

TEST_F(RequestCounts, LeaveTheProgramItsDescriptorsSetsAndLastError) {
  in_child([] {
    Collector collector("task-clock,cpu-clock");
    ASSERT_TRUE(lower_limit(RLIMIT_NOFILE, 128));
    std::list<Worker> workers;
    for (int i = 0; i < 20; i++) {
      workers.emplace_back(Worker::kThread, [i] { serve_requests(i, 1); }).do_job();
    }
    EXPECT_EQ(counters_open(), 128U / 4);
    tare_start(nullptr);
    const std::string error = tare_last_error();
    serve_requests(20, 1);
    EXPECT_EQ(tare_last_error(), error);
    EXPECT_EQ(Set("task-clock").opened(), 0);
    collector.finish();
    EXPECT_THAT(collector.counted[0], ElementsAre(testing::Ge(0), testing::Ge(0)));
    EXPECT_THAT(collector.counted[20], ElementsAre(TARE_MISSING, TARE_MISSING));
    EXPECT_THAT(collector.notes, HasSubstr("ulimit -n"));
  });
}

TEST_F(RequestCounts, AreMissingWhereTheProgramSwitchedThemOff) {
  Collector collector("page-faults");
  in_thread([] {
    tare_request_begin(1);
    prctl(PR_TASK_PERF_EVENTS_DISABLE);
    touch_pages(100);
    prctl(PR_TASK_PERF_EVENTS_ENABLE);
    tare_request_end();
    serve_pages(2, 100);
  });
  collector.finish();
  EXPECT_THAT(collector.counted[1], ElementsAre(TARE_MISSING));
  EXPECT_THAT(collector.counted[2], Faults(100));
  EXPECT_THAT(collector.notes, HasSubstr("prctl"));
}

TEST_F(RequestCounts, AreNotRiskedUnderAnUnknownFilter) {
  Collector collector("page-faults");
  in_child([] {
    ASSERT_TRUE(filter_syscall(SYS_clone, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW));
    serve_requests(1, 1);
  });
  collector.finish();
  EXPECT_THAT(collector.counted[1], ElementsAre(TARE_MISSING));
  EXPECT_THAT(collector.notes, HasSubstr("seccomp filter"));
}

TEST_F(RequestCounts, AreMissingForTheFirstReleaseWhoseMarksAreKept) {
  Collector collector("page-faults", Collector::kLaunch);
  in_child([] {
    released_set_up(getppid());
    released_request(7);
  });
  collector.finish();
  EXPECT_EQ(spelled(collector.records), "b7 e7");
  EXPECT_THAT(collector.counted[7], ElementsAre(TARE_MISSING));
  EXPECT_THAT(collector.notes, HasSubstr("older libtare"));
}

TEST_F(RequestCounts, HaveTheirNamesInTheSampling) {
  tare_sampler_options options = every(kMillisecond, "cpu-clock", TARE_SAMPLE_MARKS);
  EXPECT_STREQ(Sampler(options)->request_events, "");
  options.request_events = " page-faults, {task-clock,minor-faults}";
  EXPECT_STREQ(Sampler(options)->request_events, "page-faults\ntask-clock\nminor-faults");
}

TEST_F(RequestCounts, AreRefusedWithTheCause) {
  const auto open = [](const std::string &events, uint64_t flags = TARE_SAMPLE_MARKS) {
    tare_sampler_options options = every(kMillisecond, "cpu-clock", flags);
    options.request_events = events.c_str();
    return try_sampler(options);
  };
  EXPECT_TRUE(fails_with(open("task-clock,page-fualts"), EINVAL, {"page-fualts", "page-faults"}));
  EXPECT_TRUE(fails_with(open(""), EINVAL, {"empty"}));
  EXPECT_TRUE(fails_with(open("cs,cs,cs,cs,cs,cs,cs,cs,cs"), E2BIG, {"9 events", "limit is 8"}));
  EXPECT_TRUE(fails_with(open(std::string(2000, 'x')), E2BIG, {"1023 bytes"}));
  EXPECT_TRUE(fails_with(open("r = page-faults / task-clock"), EINVAL, {"ratio"}));
  EXPECT_TRUE(fails_with(open("task-clock", 0), EINVAL, {"marks"}));
}

}  // namespace
}  // namespace support
