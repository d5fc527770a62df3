// Request marks, recorded in this process and in others.
#include <csignal>
#include <map>

#include "collecting.h"
#include "software_test.h"
#include "support/syscall_filter.h"

namespace support {
namespace {

using Marks = SoftwareTest;

constexpr uint64_t kMarkCapacity = 65'536;

tare_sampler_options marks_of(int pid, uint64_t flags = 0) {
  return every(kMillisecond, "cpu-clock", TARE_SAMPLE_MARKS | flags, pid);
}

TEST_F(Marks, ShareTheClockOfSamplesAndSwitches) {
  constexpr int64_t kSlackNs = 2000;
  Sampler sampler(marks_of(0, TARE_SAMPLE_SWITCHES));
  serve_requests(0, 1);
  std::vector<uint64_t> times;
  for (uint64_t id = 1; id <= 20; id++) {
    times.push_back(record_clock_ns());
    tare_request_begin(id);
    times.push_back(record_clock_ns());
    nap();
    tare_request_end();
    if (id % 7 == 0) sampler.drain();
  }
  sampler.finish();
  std::map<uint64_t, int> blocks;
  uint64_t open = 0;
  for (const Kept &record : sampler.records) {
    if (record.type == TARE_RECORD_BEGIN && (open = record.id) > 0) {
      EXPECT_THAT(record.time,
                  Within(times[2 * open - 2] - kSlackNs, times[2 * open - 1] + kSlackNs));
    }
    if (record.type == TARE_RECORD_END) open = 0;
    if (record.type == TARE_RECORD_SWITCH_OUT && open > 0) blocks[open]++;
  }
  EXPECT_GE(blocks.size(), 18U) << "a nap may end before the thread is switched out";
}

TEST_F(Marks, FollowARequestIntoAnotherThread) {
  Sampler sampler(marks_of(getpid()));
  tare_request_begin(UINT64_MAX);
  tare_request_pause();
  in_thread([] {
    tare_request_resume(UINT64_MAX);
    tare_request_end();
  });
  sampler.finish();
  const std::string id = std::to_string(UINT64_MAX);
  EXPECT_EQ(spelled(sampler.records), "b" + id + " p" + id + " r" + id + " e" + id);
  EXPECT_NE(sampler.all(TARE_RECORD_END).at(0).tid, sampler.all(TARE_RECORD_BEGIN).at(0).tid);
  EXPECT_EQ(sampler.totals.requests, 1U);
}

TEST_F(Marks, ThatAreUnbalancedAreCountedButNotARequestBegunBeforeTheStart) {
  tare_request_begin(1);
  Sampler sampler(marks_of(0));
  tare_request_end();
  tare_request_begin(2);
  serve_requests(3, 1);
  tare_request_end();
  sampler.finish();
  EXPECT_EQ(spelled(sampler.records), "b2 b3! e3 e3!");
  EXPECT_EQ(sampler.totals.unbalanced_marks, 2U);
}

TEST_F(Marks, ThatDoNotFitAreCountedAndJoinNoTwoRequests) {
  Sampler sampler(marks_of(0));
  tare_request_end();
  serve_requests(0, kMarkCapacity / 2 + 10);
  tare_request_begin(70'000);
  sampler.drain();
  tare_request_end();
  serve_requests(70'001, 1);
  sampler.finish();
  EXPECT_THAT(spelled(sampler.records), testing::EndsWith(" e32766 b32767 ?22 b70001 e70001"));
  EXPECT_EQ(sampler.totals.dropped_marks, 22U);
  EXPECT_EQ(sampler.totals.unbalanced_marks, 0U);
}

TEST_F(Marks, MakeNoSystemCallAndKeepErrno) {
  in_child([] {
    Sampler sampler(marks_of(0));
    errno = EDOM;
    serve_requests(0, 1);
    EXPECT_EQ(errno, EDOM);
    const int status = testing::Test::HasFailure();
    if (!forbid_syscalls()) GTEST_SKIP() << "seccomp is not available";
    serve_requests(1, 10'000);
    syscall(SYS_exit_group, status);
  });
}

TEST_F(Marks, OfARunningProcessAreRecordedEachTimeThatItIsAttachedTo) {
  Worker server(Worker::kProcess, [id = uint64_t{0}]() mutable { serve_requests(id++, 1); });
  for (const char *expected : {"b1 e1", "b3 e3"}) {
    server.do_job();
    Sampler sampler(marks_of(server.id()));
    server.do_job();
    sampler.finish();
    EXPECT_EQ(spelled(sampler.records), expected);
    EXPECT_EQ(sampler.all(TARE_RECORD_BEGIN).at(0).pid, server.id());
  }
}

TEST_F(Marks, ThatBeginAfterTheAttachAreFoundAndTheDelayIsNoted) {
  Worker server(Worker::kProcess, [] { serve_requests(0, 1); });
  Sampler sampler(marks_of(server.id()));
  for (int round = 0; round < 1000 && sampler.totals.requests == 0; round++) {
    server.do_job();
    usleep(2000);
    sampler.drain();
  }
  EXPECT_GT(sampler.totals.requests, 0U);
  EXPECT_THAT(sampler.notes(), testing::HasSubstr("first requests are missing"));
}

TEST_F(Marks, OfAForkedChildCarryItsOwnId) {
  Sampler sampler(marks_of(getpid()));
  serve_requests(1, 1);
  ASSERT_EQ(status_of_child([] { serve_requests(2, 1); }), 0);
  serve_requests(3, 1);
  sampler.finish();
  ASSERT_EQ(spelled(sampler.records), "b1 e1 b2 e2 b3 e3");
  EXPECT_EQ(sampler.all(TARE_RECORD_BEGIN)[1].pid, sampler.all(TARE_RECORD_FORK).at(0).pid);
}

TEST_F(Marks, OfAnotherPidNamespaceCarryTheRecordersIds) {
  in_child([] {
    if (unshare(CLONE_NEWPID) < 0) GTEST_SKIP() << "this user may not make a pid namespace";
    Worker server(Worker::kProcess, [] { serve_requests(5, 1); });
    pid_t outer = 0;
    std::ifstream("/proc/thread-self/children") >> outer;
    if (outer == 0) GTEST_SKIP() << "this kernel does not list a process's children";
    server.do_job();
    Sampler sampler(marks_of(outer));
    server.do_job();
    sampler.finish();
    ASSERT_EQ(server.id(), 1);
    EXPECT_EQ(sampler.all(TARE_RECORD_BEGIN).at(0).tid, outer);
  });
}

TEST_F(Marks, GoToOneRecorderAndTheOtherSaysSo) {
  Sampler first(marks_of(0)), second(marks_of(0));
  serve_requests(1, 1);
  second.finish();
  serve_requests(2, 1);
  first.finish();
  EXPECT_EQ(spelled(first.records), "b1 e1 b2 e2");
  EXPECT_THAT(second.notes(), testing::HasSubstr("another recorder"));
}

TEST_F(Marks, OutliveAKilledRecorderAndGoToTheNext) {
  Worker server(Worker::kProcess, [] { serve_requests(0, kMarkCapacity); });
  server.do_job();
  const int status = status_of_child([&] {
    const Sampler doomed(marks_of(server.id()));
    raise(SIGKILL);
  });
  ASSERT_TRUE(WIFSIGNALED(status));
  server.do_job();
  Sampler sampler(marks_of(server.id()));
  server.do_job();
  sampler.finish();
  EXPECT_THAT(sampler.totals.marks, Within(kMarkCapacity - 1, kMarkCapacity));
  EXPECT_EQ(sampler.totals.marks + sampler.totals.dropped_marks, 2 * kMarkCapacity);
}

TEST_F(Marks, OfMoreThreadsThanThereAreSlotsAreAllRecorded) {
  constexpr uint64_t kThreads = 4200;
  Sampler sampler(marks_of(getpid()));
  for (uint64_t id = 0; id < kThreads; id++) {
    in_thread([id] { serve_requests(id, 1); });
    if (id % 100 == 0) sampler.drain();
  }
  sampler.finish();
  EXPECT_EQ(sampler.totals.requests, kThreads);
  EXPECT_EQ(sampler.totals.dropped_marks, 0U);
}

}  // namespace
}  // namespace support
