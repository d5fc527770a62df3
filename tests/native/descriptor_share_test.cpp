// How many descriptors the library takes from the program, and which.
#include <fcntl.h>
#include <sys/select.h>

#include <list>

#include "support/child.h"
#include "support/privileges.h"
#include "support/regions.h"
#include "support/resources.h"
#include "support/samplers.h"
#include "support/sets.h"

namespace support {
namespace {

class DescriptorShare : public RegionTest {
 protected:
  void SetUp() override {
    RegionTest::SetUp();
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (limit.rlim_max < 2048) GTEST_SKIP() << "the hard limit on descriptors is below 2048";
    if (!may_count()) GTEST_SKIP() << "this user may not call perf_event_open";
  }

  static void limit_to(rlim_t count) { ASSERT_TRUE(lower_limit(RLIMIT_NOFILE, count)); }

  static int64_t events_below(int number) {
    const std::vector<int> all = descriptors("[perf_event]");
    return std::count_if(all.begin(), all.end(), [=](int fd) { return fd < number; });
  }

  // Runs `check` while that many threads, each of which has marked a region, are alive.
  static void with_marking_threads(int count, const Job &check) {
    if (count == 0) return check();
    in_thread([&] {
      pair("work");
      with_marking_threads(count - 1, check);
    });
  }
};

TEST_F(DescriptorShare, RegionsTakeHalfAndFurtherThreadsKeepTheirCalls) {
  const RegionFile file = measure("task-clock", [] {
    limit_to(64);
    with_marking_threads(70, [] {
      EXPECT_EQ(events_below(64), 32);
      EXPECT_OK(Set("task-clock").opened());
    });
    in_thread([] { pair("later"); });
  });
  EXPECT_EQ(file.calls(), (Calls{{"work", 70}, {"later", 1}}));
  EXPECT_EQ(file.value("later").status, TARE_EXACT);
  EXPECT_EQ(message_count(), 1);
}

TEST_F(DescriptorShare, RegionsLeaveABusyProgramItsLastDescriptors) {
  measure("task-clock", [] {
    limit_to(64);
    while (dup(STDOUT_FILENO) < 49) {
    }
    with_marking_threads(20, [] { EXPECT_EQ(events_below(64), 56 - 50); });
  });
}

TEST_F(DescriptorShare, ThreadSetsStopAtThreeQuartersAndWideOnesGoOn) {
  in_child([] {
    limit_to(128);
    std::list<Set> sets;
    for (int i = 0; i < 96; i++) ASSERT_OK(sets.emplace_back("task-clock").opened());
    EXPECT_TRUE(fails_with(Set("task-clock").opened(), EMFILE, {"holds 96", "ulimit -n"}));
    EXPECT_OK(Set("task-clock", in_scope(TARE_SCOPE_PROCESS)).opened());
    sets.pop_back();
    EXPECT_OK(Set("task-clock").opened());
  });
}

TEST_F(DescriptorShare, FaultRingsStopAtAQuarter) {
  in_child([] {
    limit_to(128);
    std::list<Set> sets;
    for (int i = 0; i < 40; i++) ASSERT_OK(sets.emplace_back("page-faults").opened());
    EXPECT_EQ(events_below(128), 40 + 16);
  });
}

TEST_F(DescriptorShare, TheNumbersThatSelectTakesAreLeftToTheProgram) {
  for (const tare_scope scope : {TARE_SCOPE_THREAD, TARE_SCOPE_INHERIT})
    in_child([=] {
      limit_to(2048);
      std::list<Set> sets;
      for (int i = 0; i < 100; i++)
        ASSERT_OK(sets.emplace_back("task-clock", in_scope(scope)).opened());
      EXPECT_EQ(events_below(FD_SETSIZE), 16);
      ASSERT_OK(tare_start(sets.back()));
      spin(100'000);
      EXPECT_GT(sets.back().stop()[0], 0);
      const Sampler sampler(every(1, "page-faults"));
      int ring = -1;
      ASSERT_GT(tare_sampler_descriptors(sampler.get(), &ring, 1), 0);
      EXPECT_THAT(ring, Between(3, FD_SETSIZE - 1));
    });
}

TEST_F(DescriptorShare, WithNoRoomAboveOnlySetsTakeMoreLowNumbers) {
  measure("task-clock", [] {
    limit_to(FD_SETSIZE + 4);
    with_marking_threads(30, [] {
      EXPECT_EQ(events_below(FD_SETSIZE), 16);
      const Set set("task-clock");
      EXPECT_EQ(events_below(FD_SETSIZE), 17);
    });
  });
}

TEST_F(DescriptorShare, ClosedStandardStreamsStayClosed) {
  in_child([] {
    const int output = dup(STDOUT_FILENO);
    for (int fd = 0; fd < 3; fd++) close(fd);
    const Set set("task-clock,page-faults");
    const Sampler sampler(every(1, "page-faults"));
    tare_request_begin(1);
    int taken = 0;
    for (int fd = 0; fd < 3; fd++) taken += fcntl(fd, F_GETFD) >= 0;
    dup2(output, STDOUT_FILENO);
    EXPECT_OK(set.opened());
    EXPECT_EQ(taken, 0);
  });
}

}  // namespace
}  // namespace support
