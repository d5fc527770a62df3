// A program that closes the library's descriptors, as a daemon does, and then opens its own.
#include <fcntl.h>
#include <sys/ioctl.h>

#include "support/child.h"
#include "support/outside_counter.h"
#include "support/privileges.h"
#include "support/regions.h"
#include "support/resources.h"
#include "support/samplers.h"
#include "support/sets.h"

namespace support {
namespace {

std::vector<int> close_counters() {
  std::vector<int> closed = descriptors("[perf_event]");
  for (const int fd : closed) close(fd);
  return closed;
}

// Descriptors of one pipe that holds some bytes.
class OwnFiles {
 public:
  OwnFiles() {
    if (pipe2(ends_.data(), O_NONBLOCK) < 0 || write(ends_[1], kText.data(), kText.size()) < 0)
      abort();
  }
  void open_lowest(int count) {
    while (count-- > 0) copies_.push_back(dup(ends_[0]));
  }
  void put_at(const std::vector<int> &numbers) {
    for (const int fd : numbers) copies_.push_back(dup2(ends_[0], fd));
  }
  void expect_untouched() const {
    int waiting = 0;
    ioctl(ends_[0], FIONREAD, &waiting);
    EXPECT_EQ(waiting, static_cast<int>(kText.size()));
    for (const int fd : copies_) EXPECT_GE(fcntl(fd, F_GETFD), 0) << fd << " was closed";
  }

 private:
  const std::string kText = std::string(4000, 'x');
  std::array<int, 2> ends_{};
  std::vector<int> copies_;
};

void expect_refusals(const Set &set) {
  std::array<int64_t, 2> values{};
  nap();
  EXPECT_TRUE(fails_with(tare_read(set, values.data()), EBADF, {"closed its descriptors"}));
  EXPECT_EQ(tare_reset(set), -EBADF);
  EXPECT_EQ(tare_stop(set, values.data()), -EBADF);
  EXPECT_EQ(tare_start(set), -EBADF);
}

TEST(ClosedDescriptors, FilesOpenedLaterAreNeitherReadNorClosed) {
  for (const char *events : {"page-faults,task-clock", "task-clock,context-switches"})
    for (const tare_scope scope : {TARE_SCOPE_THREAD, TARE_SCOPE_PROCESS})
      in_child([&] {
        OwnFiles files;
        Set set(events, in_scope(scope));
        ASSERT_OK(tare_start(set));
        close_counters();
        files.open_lowest(500);
        expect_refusals(set);
        EXPECT_OK(set.close());
        files.expect_untouched();
      });
}

TEST(ClosedDescriptors, AFilePutOnTheVeryNumberIsNeitherReadNorClosed) {
  in_child([] {
    OwnFiles files;
    Set set("page-faults");
    ASSERT_OK(tare_start(set));
    files.put_at(close_counters());
    expect_refusals(set);
    EXPECT_OK(set.close());
    files.expect_untouched();
  });
}

// The library keeps its record of numbers in blocks, which begin at 256 and at 768.
TEST(ClosedDescriptors, HighNumbersAreCheckedLikeLowOnes) {
  for (const int last_taken : {254, 766})
    in_child([=] {
      OwnFiles files;
      if (!lower_limit(RLIMIT_NOFILE, 1024)) GTEST_SKIP() << "ulimit -n is below 1024";
      while (dup(STDOUT_FILENO) < last_taken) {
      }
      Set set("page-faults,task-clock");
      ASSERT_OK(tare_start(set));
      touch_pages(100);
      EXPECT_GE(set.read()[0], 100);
      const std::vector<int> numbers = close_counters();
      EXPECT_THAT(numbers,
                  testing::UnorderedElementsAre(last_taken + 1, last_taken + 2, last_taken + 3));
      files.put_at(numbers);
      expect_refusals(set);
      EXPECT_OK(set.close());
      files.expect_untouched();
    });
}

TEST(ClosedDescriptors, AnOldSetDoesNotTakeANewOnesEventsForItsOwn) {
  for (const char *events : {"page-faults,task-clock", "task-clock,context-switches"})
    in_child([&] {
      Set old(events);
      ASSERT_OK(tare_start(old));
      close_counters();
      const Set fresh(events);
      ASSERT_OK(tare_start(fresh));
      expect_refusals(old);
      EXPECT_OK(old.close());
      touch_pages(100);
      nap();
      EXPECT_GE(fresh.stop()[0], 100);
    });
}

TEST(ClosedDescriptors, TheProgramsOwnCounterIsNotStopped) {
  in_child([] {
    Set set("task-clock");
    ASSERT_OK(tare_start(set));
    const std::vector<int> numbers = close_counters();
    const auto own = OutsideCounter::software(PERF_COUNT_SW_PAGE_FAULTS);
    ASSERT_EQ(own.fd(), numbers.at(0));
    EXPECT_OK(set.close());
    touch_pages(100);
    EXPECT_GE(own.count(), 100);
  });
}

TEST(ClosedDescriptors, AThreadThatEndsLeavesTheProgramsFilesAlone) {
  in_child([] {
    OwnFiles files;
    tare_set *set = nullptr;
    in_thread([&] {
      ASSERT_OK(tare_open(&set, "task-clock,context-switches", nullptr));
      ASSERT_OK(tare_start(set));
      files.put_at(close_counters());
    });
    std::array<int64_t, 2> values{};
    EXPECT_LT(tare_read(set, values.data()), 0);
    EXPECT_OK(tare_close(set));
    files.expect_untouched();
  });
}

using RegionsWithoutDescriptors = RegionTest;

TEST_F(RegionsWithoutDescriptors, KeepTheirCallsAndMarkTheirCounts) {
  const RegionFile file = measure("task-clock", [] {
    OwnFiles files;
    pair("both");
    files.put_at(close_counters());
    nap();
    pair("both");
    pair("after");
    files.expect_untouched();
  });
  EXPECT_EQ(file.calls(), (Calls{{"both", 2}, {"after", 1}}));
  EXPECT_EQ(file.value("both").status, TARE_ESTIMATED);
  EXPECT_EQ(file.value("after").status, TARE_NOT_COUNTED);
}

TEST(ClosedDescriptors, ASamplerSaysSoAndLeavesTheProgramsFilesAlone) {
  in_child([] {
    OwnFiles files;
    {
      Sampler sampler(every(1, "page-faults"));
      files.put_at(close_counters());
      touch_pages(100);
      sampler.drain();
      EXPECT_EQ(sampler.totals.events, TARE_MISSING);
      EXPECT_EQ(tare_sampler_stop(sampler.get()), -EBADF);
    }
    files.expect_untouched();
  });
}

}  // namespace
}  // namespace support
