// The readings that threads take of their own usage.
#include <random>

#include "collecting.h"
#include "software_test.h"
#include "support/syscall_filter.h"

extern "C" {
#include "kernel/seccomp.h"
#include "sampling/marks/usage_schedule.h"
}

namespace support {
namespace {

// Plays a thread's marks against a pace, with a tick of a nanosecond.
struct PacedThread {
  static constexpr uint64_t kSpacing = 1'000'000;

  PacedThread() { usage_schedule_start(&schedule, kSpacing, kSpacing, 0); }

  void replace() {
    usage_schedule_change_thread(&schedule, marks);
    cpu_ns = 0, is_new = true;
  }

  // Returns whether the request's end was read.
  bool serve(uint64_t work_ns, uint64_t latency_ns) {
    if (usage_schedule_wants_baseline(&schedule, marks++, true) && !is_new) read(0);
    is_new = false;
    cpu_ns += work_ns, total_ns += work_ns;
    const bool is_read = usage_schedule_wants_baseline(&schedule, marks++, false) ||
                         latency_ns > schedule.slow_ticks;
    if (is_read) read(latency_ns);
    return is_read;
  }

  void read(uint64_t ticks) {
    longest_unread_ns = std::max(longest_unread_ns, cpu_ns - schedule.read_ns);
    usage_schedule_update(&schedule, marks, cpu_ns, ticks);
    readings++;
  }

  double readings_a_spacing() const {
    return static_cast<double>(readings * kSpacing) / static_cast<double>(total_ns);
  }

  usage_schedule schedule{};
  uint64_t marks = 0, cpu_ns = 0, total_ns = 0, readings = 0, longest_unread_ns = 0;
  bool is_new = true;
};

TEST(UsagePace, KeepsItsRateAndReadsEveryOutlier) {
  struct Load {
    uint64_t work_ns, wait_ns;
    bool has_thread_each;
  };
  for (const Load load :
       {Load{1000, 0, false}, Load{40'000, 0, false}, Load{600'000, 0, false},
        Load{20'000, 5'000'000, false}, Load{100'000, 0, true}, Load{20'000, 5'000'000, true}}) {
    SCOPED_TRACE(testing::Message()
                 << load.work_ns << " " << load.wait_ns << " " << load.has_thread_each);
    std::minstd_rand random(1);
    PacedThread thread;
    int missed = 0;
    for (int id = 1; id <= 200'000; id++) {
      if (load.has_thread_each) thread.replace();
      const uint64_t work = load.work_ns / 2 + random() % load.work_ns;
      const uint64_t usual = work + load.wait_ns;
      if (id % 5000 == 0)
        missed += !thread.serve(work, 5 * usual + 100'000);
      else
        thread.serve(work, usual);
    }
    EXPECT_EQ(missed, 0);
    EXPECT_THAT(thread.readings_a_spacing(), testing::AllOf(testing::Ge(0.7), testing::Le(2.0)));
    EXPECT_LE(thread.longest_unread_ns, 3 * PacedThread::kSpacing);
  }
}

TEST(UsagePace, ReadsBothEndsOfRequestsThatCanAffordIt) {
  PacedThread thread;
  for (int id = 0; id < 100; id++) EXPECT_TRUE(thread.serve(5'000'000, 5'000'000));
  EXPECT_EQ(thread.readings, 199U);
}

TEST(UsagePace, RecoversFromASlowSpell) {
  PacedThread thread;
  for (int id = 0; id < 1000; id++) thread.serve(40'000, 40'000);
  const uint64_t before = thread.readings;
  for (int id = 0; id < 1000; id++) thread.serve(40'000, 1'000'000'000);
  EXPECT_LE(thread.readings - before, 2 * 40 + 100U);
  for (int id = 0; id < 3000; id++) thread.serve(40'000, 40'000);
  EXPECT_TRUE(thread.serve(40'000, 100'000));
}

class MarkUsage : public SoftwareTest {
  void SetUp() override {
    SoftwareTest::SetUp();
    if (prctl(PR_GET_SECCOMP) > 0) GTEST_SKIP() << "the tests run under a seccomp filter";
  }
};

uint64_t own_cpu_ns() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * UINT64_C(1'000'000'000) + now.tv_nsec;
}

void serve_slowly(uint64_t id) {
  tare_request_begin(id);
  usleep(20'000);
  tare_request_end();
}

TEST_F(MarkUsage, IsReadAtTheEndOfASlowRequestAndNotAtAFirstMark) {
  Collector collector(Collector::kAttach, kMillisecond);
  uint64_t before = 0, after = 0;
  in_thread([&] {
    tare_request_begin(1);
    touch_pages(50);
    usleep(20'000);
    before = own_cpu_ns();
    errno = EDOM;
    tare_request_pause();
    EXPECT_EQ(errno, EDOM);
    after = own_cpu_ns();
  });
  collector.finish();
  ASSERT_EQ(collector.usages.size(), 1U);
  const tare_usage &usage = collector.usages[0];
  const Kept pause = collector.all(TARE_RECORD_PAUSE).at(0);
  EXPECT_EQ(usage.record.time, pause.time);
  EXPECT_EQ(usage.record.tid, pause.tid);
  EXPECT_THAT(usage.cpu_ns, Within(before, after));
  EXPECT_GE(usage.waits, 1U);
  EXPECT_GE(usage.faults, 50U);
  EXPECT_EQ(collector.counts.usages, 1U);
}

TEST_F(MarkUsage, FollowsTheCpuTimeOfAServerThatMostlySleeps) {
  Collector collector(Collector::kAttach, kMillisecond);
  const uint64_t start = own_cpu_ns();
  for (uint64_t id = 0; id < 1000; id++) {
    tare_request_begin(id);
    usleep(200);
    tare_request_end();
  }
  const uint64_t spacings = (own_cpu_ns() - start) / kMillisecond;
  collector.finish();
  EXPECT_THAT(collector.usages.size(), Within(spacings / 4, 2 * spacings + 60));
}

TEST_F(MarkUsage, FollowsEachRecordingsTerms) {
  for (const uint64_t spacing : {0, 1'000'000, 0}) {
    Collector collector(Collector::kAttach, spacing);
    serve_slowly(1);
    collector.finish();
    EXPECT_EQ(collector.usages.size(), spacing ? 1U : 0U);
  }
}

TEST_F(MarkUsage, IsNotReadUnderAFilterThatCameLater) {
  in_child([] {
    Collector collector(Collector::kAttach, kMillisecond);
    serve_slowly(1);
    if (!filter_syscall(SYS_getrusage, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW))
      GTEST_SKIP() << "seccomp is not available";
    serve_slowly(2);
    collector.finish();
    EXPECT_EQ(collector.counts.requests, 2U);
    EXPECT_EQ(collector.usages.size(), 1U);
    EXPECT_THAT(collector.notes, testing::HasSubstr("seccomp"));
  });
}

TEST_F(MarkUsage, IsReadUnderTheRecordersOwnFilterIfThatAllowsIt) {
  if (seccomp_count_filters(0) < 0) GTEST_SKIP() << "this kernel does not count filters";
  for (const uint32_t fatal : {SYS_reboot, SYS_getrusage}) {
    in_child([fatal] {
      ASSERT_TRUE(filter_syscall(fatal, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW));
      Collector collector(Collector::kAttach, kMillisecond);
      serve_slowly(1);
      ASSERT_TRUE(filter_syscall(SYS_getrusage, SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW));
      serve_slowly(2);
      collector.finish();
      EXPECT_EQ(collector.usages.size(), fatal == SYS_reboot ? 1U : 0U);
    });
  }
}

}  // namespace
}  // namespace support
