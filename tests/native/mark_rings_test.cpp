// The rings that hold request marks, as threads and processes come and go with no records of that.
#include <csignal>
#include <map>
#include <memory>
#include <optional>

#include "collecting.h"
#include "released_marks.h"
#include "software_test.h"
#include "support/syscall_filter.h"

namespace support {
namespace {

using MarkRings = SoftwareTest;

void name_the_parent_as_recorder() {
  setenv(TARE_RECORDER_VARIABLE, std::to_string(getppid()).c_str(), 1);
}

TEST_F(MarkRings, PassFromThreadToThreadWithEachThreadsOwnId) {
  constexpr uint64_t kThreads = 300;
  std::vector<pid_t> threads;
  Collector collector(Collector::kAttach);
  for (uint64_t id = 0; id < kThreads; id++) {
    in_thread([&] {
      threads.push_back(thread_id());
      serve_requests(id, 1);
    });
    if (id % 70 == 69) collector.drain();
  }
  collector.finish();
  ASSERT_EQ(collector.all(TARE_RECORD_END).size(), kThreads);
  for (const Kept &end : collector.all(TARE_RECORD_END)) EXPECT_EQ(end.tid, threads.at(end.id));
  EXPECT_EQ(collector.counts.first_marks, kThreads);
  EXPECT_LE(collector.counts.new_rings, 2U);
}

TEST_F(MarkRings, PassToThreadsWhoseStacksLieElsewhere) {
  constexpr size_t kThreads = 20, kStackBytes = 4 << 20;
  in_child([] {
    Collector collector(Collector::kAttach);
    for (size_t i = 0; i < kThreads; i++) {
      pthread_attr_t attributes;
      pthread_t thread;
      pid_t tid = 0;
      pthread_attr_init(&attributes);
      pthread_attr_setstack(
          &attributes,
          mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
          kStackBytes);
      const auto serve = [](void *id) -> void * {
        serve_requests(*static_cast<pid_t *>(id) = thread_id(), 1);
        return nullptr;
      };
      ASSERT_EQ(pthread_create(&thread, &attributes, serve, &tid), 0);
      pthread_join(thread, nullptr);
      pthread_attr_destroy(&attributes);
      while (kill(tid, 0) == 0) usleep(100);  // a join returns a little before the end
    }
    collector.finish();
    EXPECT_EQ(collector.counts.requests, size_t{kThreads});
    EXPECT_EQ(collector.counts.new_rings, 1U);
    for (const Kept &end : collector.all(TARE_RECORD_END))
      EXPECT_EQ(static_cast<uint64_t>(end.tid), end.id);
  });
}

TEST_F(MarkRings, AreNeverSharedByThreadsThatComeAndGoAtOnce) {
  constexpr uint64_t kStarters = 4, kEach = 400;
  Collector collector(Collector::kAttach);
  std::vector<std::thread> starters(kStarters);
  for (std::thread &starter : starters)
    starter = std::thread([] {
      for (uint64_t i = 0; i < kEach; i++)
        in_thread([] { tare_request_begin(thread_id()), sched_yield(), tare_request_end(); });
    });
  for (std::thread &starter : starters) starter.join();
  collector.finish();
  ASSERT_EQ(collector.all(TARE_RECORD_END).size(), kStarters * kEach);
  for (const Kept &end : collector.all(TARE_RECORD_END))
    ASSERT_TRUE(static_cast<uint64_t>(end.tid) == end.id && !end.flags) << end.id;
  EXPECT_LE(collector.counts.new_rings, 40U);
}

TEST_F(MarkRings, JoinNoRequestsOfTwoThreads) {
  Collector collector(Collector::kAttach);
  in_thread([] { tare_request_begin(1); });
  in_thread([] { tare_request_end(), serve_requests(2, 1); });
  collector.finish();
  EXPECT_EQ(spelled(collector.records), "b1 b2 e2");
}

TEST_F(MarkRings, AreTakenOverWithoutMapping) {
  in_child([] {
    Collector collector(Collector::kAttach);
    in_thread([] { serve_requests(1, 1); });
    bool is_filtered = false;
    in_thread([&] {
      is_filtered = make_syscall_fail(SYS_fcntl, EPERM);
      errno = EDOM;
      serve_requests(2, 1);
      EXPECT_EQ(errno, EDOM);
    });
    if (!is_filtered) GTEST_SKIP() << "seccomp is not available";
    collector.finish();
    EXPECT_EQ(spelled(collector.records), "b1 e1 b2 e2");
  });
}

TEST_F(MarkRings, ThatAreHalfFullAreNotTakenOver) {
  Collector collector(Collector::kAttach);
  for (uint64_t thread = 0; thread < 4; thread++) in_thread([] { serve_requests(0, 17'000); });
  collector.finish();
  EXPECT_EQ(collector.counts.requests, 68'000U);
  EXPECT_EQ(collector.counts.dropped_marks, 0U);
}

TEST_F(MarkRings, ThatAreKeptForLaterThreadsAreBounded) {
  static constexpr unsigned kThreads = 600;
  in_child([] {
    Collector collector(Collector::kAttach);
    pthread_barrier_t all_have_marked;
    pthread_barrier_init(&all_have_marked, nullptr, kThreads);
    std::vector<std::thread> threads(kThreads);
    for (std::thread &thread : threads)
      thread = std::thread([&] { serve_requests(0, 1), pthread_barrier_wait(&all_have_marked); });
    for (std::thread &thread : threads) thread.join();
    collector.drain();
    EXPECT_EQ(collector.counts.requests, kThreads);
    EXPECT_EQ(collector.counts.live_slots, 512U);
  });
}

TEST_F(MarkRings, NameTheirLatestThreadToALaterRecorder) {
  in_child([] {
    std::optional<Collector> collector(Collector::kAttach);
    in_thread([] { serve_requests(1, 1); });
    Worker heir(Worker::kThread, [] { serve_requests(3, 1); });
    heir.do_job();
    collector.emplace(Collector::kAttach);
    heir.do_job();
    collector->finish();
    ASSERT_EQ(spelled(collector->records), "b3 e3");
    EXPECT_EQ(collector->records[0].tid, heir.id());
  });
}

TEST_F(MarkRings, OfAParentAreNotTakenOverByItsChild) {
  Collector collector(Collector::kAttach);
  in_thread([] { serve_requests(1, 1); });
  ASSERT_EQ(status_of_child([] { in_thread([] { serve_requests(2, 1); }); }), 0);
  in_thread([] { serve_requests(3, 1); });
  collector.finish();
  std::map<uint64_t, bool> is_parents;
  for (const Kept &end : collector.all(TARE_RECORD_END)) is_parents[end.id] = end.pid == getpid();
  EXPECT_EQ(is_parents, (std::map<uint64_t, bool>{{1, true}, {2, false}, {3, true}}));
}

TEST_F(MarkRings, OfProcessesThatEndedOrWereKilledAreUsedAgain) {
  Collector collector(Collector::kLaunch);
  for (int child = 0; child < 30; child++) {
    status_of_child([child] {
      name_the_parent_as_recorder();
      serve_requests(0, 1);
      if (child % 2) raise(SIGKILL);
    });
    if (child % 10 == 9) collector.drain();
  }
  EXPECT_EQ(collector.counts.requests, 30U);
  EXPECT_EQ(collector.counts.new_processes, 30U);
  EXPECT_EQ(collector.counts.slots, 10U);
  EXPECT_EQ(collector.counts.live_slots, 0U);
}

TEST_F(MarkRings, OfAProcessThatEndsAfterADrainAreFreed) {
  Collector collector(Collector::kLaunch);
  Worker server(Worker::kProcess, [] { name_the_parent_as_recorder(), serve_requests(0, 1); });
  server.do_job();
  collector.drain();
  ASSERT_EQ(collector.counts.live_slots, 1U);
  server.end();
  for (int round = 0; round < 5000 && collector.counts.live_slots; round++)
    usleep(1000), collector.drain();
  EXPECT_EQ(collector.counts.live_slots, 0U);
}

// A limit on the size of files leaves the area eight slots.
TEST_F(MarkRings, OfAProcessThatCalledExecAreFreedWhenSlotsRunShort) {
  in_child([] {
    const rlimit small{9 << 20, 9 << 20};
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
    Collector collector(Collector::kLaunch);
    Worker stayer(Worker::kProcess, [] { name_the_parent_as_recorder(), serve_requests(1, 1); });
    stayer.do_job();
    std::vector<std::unique_ptr<Worker>> leavers;
    for (int i = 0; i < 20; i++) {
      leavers.push_back(std::make_unique<Worker>(Worker::kProcess, [] {
        name_the_parent_as_recorder();
        serve_requests(2, 1);
        execlp("sleep", "sleep", "600", nullptr);
      }));
      leavers.back()->do_job();
      collector.drain();
    }
    stayer.do_job();
    collector.finish();
    for (const auto &leaver : leavers) kill(leaver->id(), SIGKILL);
    EXPECT_EQ(collector.counts.requests, 22U);
    EXPECT_EQ(collector.counts.dropped_marks, 0U);
    for (const Kept &end : collector.all(TARE_RECORD_END))
      EXPECT_EQ(end.pid == stayer.id(), end.id == 1);
  });
}

TEST_F(MarkRings, OfTheFirstReleaseAreReadFromALaunchedProgram) {
  Collector collector(Collector::kLaunch, kMillisecond);
  ASSERT_EQ(status_of_child([] { name_the_parent_as_recorder(), serve_requests(1, 1); }), 0);
  collector.drain();
  Worker old(Worker::kProcess, [] {
    released_set_up(getppid());
    released_request(2);
    released_give_back();
    released_request(3);
  });
  const uint64_t before = record_clock_ns();
  old.do_job();
  const uint64_t after = record_clock_ns();
  collector.finish();
  ASSERT_EQ(spelled(collector.records), "b1 e1 b2 e2 b3 e3");
  EXPECT_EQ(collector.all(TARE_RECORD_END).at(1).tid, old.id());
  EXPECT_THAT(collector.all(TARE_RECORD_END).at(1).time, Within(before, after));
  EXPECT_EQ(collector.counts.live_slots, 1U);
}

TEST_F(MarkRings, OfTheFirstReleaseAreReadFromARunningProgram) {
  Worker old(Worker::kProcess, [id = uint64_t{0}]() mutable {
    if (id == 0) released_set_up(0);
    released_request(id++);
  });
  for (const char *expected : {"b1 e1", "b3 e3"}) {
    old.do_job();
    Collector collector(Collector::kAttach, kMillisecond, old.id());
    old.do_job();
    collector.finish();
    ASSERT_EQ(spelled(collector.records), expected);
    EXPECT_EQ(collector.records[0].tid, old.id());
  }
}

TEST_F(MarkRings, FullOfNoiseHarmNeitherSide) {
  for (unsigned seed = 0; seed < 16; seed++) {
    Collector collector(Collector::kLaunch, kMillisecond);
    in_child([seed] {
      name_the_parent_as_recorder();
      in_thread([] { serve_requests(0, 10); });
      scribble_on_own_area(seed);
      in_thread([] { serve_requests(0, 10); });
      serve_requests(0, 10);
    });
    collector.drain();
    collector.finish();
    EXPECT_GT(collector.counts.requests, 0U);
    for (const Kept &record : collector.records)
      EXPECT_THAT(record.type,
                  testing::AnyOf(Within(TARE_RECORD_BEGIN, TARE_RECORD_RESUME), TARE_RECORD_DROPPED,
                                 TARE_RECORD_USAGE, TARE_RECORD_NOTE));
  }
}

}  // namespace
}  // namespace support
