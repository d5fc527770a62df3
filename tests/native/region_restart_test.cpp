// Regions that start afresh in a process that goes on.
#include <future>
#include <thread>

#include "support/regions.h"

namespace {

using support::Calls;
using support::pair;
using support::RegionFile;

class RegionRestart : public support::RegionTest {
 protected:
  static int restart_with(const char *events) {
    const tare_region_options options = {sizeof options, events, nullptr, 0};
    return tare_region_restart(&options);
  }
};

TEST_F(RegionRestart, BeginsAnotherRunWithOtherEvents) {
  run("task-clock", [] {
    pair("step");
    pair("old");
    tare_region_begin("open");
    EXPECT_EQ(restart_with("page-faults"), -EBUSY);
    tare_region_end("open");
    EXPECT_EQ(restart_with("cpu-clock"), 0);
    EXPECT_EQ(restart_with("page-faults"), 0);
    EXPECT_EQ(tare_region_output_file(), nullptr);
    pair("step");
    pair("step");
  });
  ASSERT_EQ(files().size(), 2U);
  const RegionFile first(files()[0]), second(files()[1]);
  EXPECT_EQ(first.calls(), (Calls{{"step", 1}, {"old", 1}, {"open", 1}}));
  EXPECT_NE(first.process().ended_ns, 0);
  EXPECT_EQ(second.calls(), (Calls{{"step", 2}}));
  EXPECT_STREQ(second.column(1).name, "page-faults");
  EXPECT_NE(first.process().family, second.process().family);
}

// With only the wall clock, not even a context switch takes the worker off its fast marks.
TEST_F(RegionRestart, LivingThreadsFollow) {
  run("duration_time", [] {
    std::promise<void> marked, restarted;
    std::thread worker([&] {
      pair("work");
      marked.set_value();
      restarted.get_future().wait();
      for (int i = 0; i < 3; i++) pair("work");
    });
    marked.get_future().wait();
    EXPECT_EQ(restart_with("page-faults"), 0);
    restarted.set_value();
    worker.join();
  });
  ASSERT_EQ(files().size(), 2U);
  EXPECT_EQ(RegionFile(files()[0]).calls(), (Calls{{"work", 1}}));
  EXPECT_EQ(RegionFile(files()[1]).calls(), (Calls{{"work", 3}}));
}

}  // namespace
