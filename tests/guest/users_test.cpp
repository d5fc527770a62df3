// What an ordinary user can count at each paranoid level, and can tell a privileged program.
#include <sys/stat.h>

#include "hardware_test.h"
#include "settings.h"
#include "support/regions.h"
#include "support/samplers.h"

namespace support {
namespace {

class AtParanoidLevel : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (!is_emulated()) GTEST_SKIP() << "this changes a system setting";
    level_.set(GetParam());
  }

  // Runs `check` on a started set, or expects the refusal that the level calls for.
  static void counts_up_to_level(int highest, const char *events, const tare_options &options,
                                 const std::function<void(const Set &)> &check) {
    SCOPED_TRACE(events);
    const Set set(events, options);
    if (GetParam() > highest) {
      EXPECT_TRUE(fails_with(set.opened(), EACCES, {"perf_event_paranoid"}));
      return;
    }
    ASSERT_OK(set.opened());
    ASSERT_OK(tare_start(set));
    spin(kMillion);
    touch_pages(100);
    nap(5);
    check(set);
  }

 private:
  const Setting level_{kParanoid};
};

TEST_P(AtParanoidLevel, AUserGetsRightCountsOrIsToldTheSetting) {
  in_child([] {
    ASSERT_TRUE(drop_privileges());
    const auto between = [](int64_t least, int64_t most) {
      return [=](const Set &set) { EXPECT_THAT(set.stop()[0], Between(least, most)); };
    };
    for (const tare_scope scope : {TARE_SCOPE_THREAD, TARE_SCOPE_INHERIT, TARE_SCOPE_PROCESS}) {
      counts_up_to_level(2, "instructions", in_scope(scope), between(kMillion, 100 * kMillion));
      counts_up_to_level(2, "page-faults", in_scope(scope), between(100, 150));
      counts_up_to_level(scope == TARE_SCOPE_THREAD ? 2 : 1, "context-switches", in_scope(scope),
                         between(5, 50));
    }
    counts_up_to_level(1, "instructions:k", with_flags(0), between(1000, 100 * kMillion));
    counts_up_to_level(1, "cpu-migrations", with_flags(0), between(0, 50));
    counts_up_to_level(0, "page-faults", in_scope(TARE_SCOPE_CPU), between(100, 1000));
    EXPECT_EQ(try_sampler(every(kMillion, "cycles")), GetParam() > 2 ? -EACCES : 0);
  });
}

INSTANTIATE_TEST_SUITE_P(, AtParanoidLevel, testing::Values(-1, 0, 1, 2, 3));

using Offline = EmulatorTest;

TEST_F(Offline, ACpuThatLeavesMarksSetsThatCountIt) {
  if (sysconf(_SC_NPROCESSORS_ONLN) < 2) GTEST_SKIP() << "there is one processor";
  if (emulates_amd()) GTEST_SKIP() << "an emulated AMD processor may not come back online";
  const Setting online("/sys/devices/system/cpu/cpu1/online");
  tare_options first_cpu = in_scope(TARE_SCOPE_CPU);
  first_cpu.cpus = "0";
  for (const char *events : {"instructions", "cycles,instructions", "page-faults"}) {
    for (const bool returns : {false, true}) {
      SCOPED_TRACE(events);
      const Set all(events, in_scope(TARE_SCOPE_CPU)), spared(events, first_cpu);
      ASSERT_OK(tare_start(all));
      ASSERT_OK(tare_start(spared));
      usleep(5000);
      all.read();
      online.set(0);
      if (returns) online.set(1);
      EXPECT_EQ(all.detail().status, TARE_NOT_COUNTED);
      ASSERT_OK(tare_reset(all));
      EXPECT_EQ(tare_stop(all, nullptr), TARE_SOME_NOT_COUNTED);
      EXPECT_TRUE(mentions(all.detail().cause, {"offline"}));
      online.set(1);
      ASSERT_OK(tare_start(all));
      usleep(5000);
      EXPECT_EQ(tare_stop(all, nullptr), TARE_SOME_NOT_COUNTED);
      spared.stop();
    }
  }
}

using Moving = FastPathTest;

TEST_F(Moving, AThreadKeepsItsCountAndItsPathOnEachProcessor) {
  OnOneCpu place;
  if (!place.migrate()) GTEST_SKIP() << "there is one processor";
  const Set set("instructions,cycles");
  ASSERT_OK(tare_start(set));
  for (int move = 0; move < 50; move++) {
    int64_t before[2] = {0, 0}, after[2] = {0, 0};
    int results = tare_read(set, before);
    spin(kMillion);
    const bool moved = place.migrate();
    results |= tare_read(set, after);
    ASSERT_TRUE(moved);
    ASSERT_OK(results);
    ASSERT_THAT(after[0] - before[0], LoopOf(kMillion, kAssertions));
    ASSERT_EQ(set.detail().path, kUserPath);
  }
}

class Setuid : public RegionTest {
 protected:
  // What the program prints when a user runs it with every setting given.
  std::string output(mode_t mode, const std::string &argument = "") {
    const auto built = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    const std::string program = root_ + "/program";
    std::filesystem::copy_file(built / "privileged", program,
                               std::filesystem::copy_options::overwrite_existing);
    chmod(program.c_str(), mode);
    chmod(root_.c_str(), 0777);
    const std::string command = "cd " + root_ +
                                " && TARE_OUTPUT=chosen TARE_EVENTS=page-faults TARE_RUN=mine"
                                " TARE_STOP=nonsense TARE_PRESETS=/absent TARE_CPU=absent"
                                " ./program " +
                                argument + " >log 2>&1";
    in_child([&] {
      ASSERT_TRUE(drop_privileges());
      execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
      FAIL() << "there is no shell";
    });
    std::string printed = contents(root_ + "/log");
    std::filesystem::remove(root_ + "/log");
    return printed;
  }
  bool exists(const std::string &name) const { return std::filesystem::exists(root_ + "/" + name); }
};

TEST_F(Setuid, AProgramThatTheKernelStopsCountingHasNoCountRatherThanASmallOne) {
  if (!is_emulated()) GTEST_SKIP() << "this installs a setuid program";
  const std::string program = root_ + "/true";
  std::filesystem::copy_file("/bin/true", program);
  ASSERT_EQ(chown(program.c_str(), 1000, 1000), 0);
  for (const bool is_setuid : {false, true}) {
    chmod(program.c_str(), is_setuid ? 04755 : 0755);
    Worker child(Worker::kProcess, [&] { execl(program.c_str(), "true", nullptr); });
    const Set set("task-clock,instructions",
                  in_scope(TARE_SCOPE_PROCESS, child.id(), TARE_START_ON_EXEC));
    ASSERT_OK(tare_start(set));
    child.do_job();
    child.end();
    for (const tare_detail &detail : set.details()) {
      EXPECT_EQ(detail.status, is_setuid ? TARE_NOT_COUNTED : TARE_EXACT);
      EXPECT_EQ(strstr(detail.cause, "setuid") != nullptr, is_setuid);
    }
  }
}

TEST_F(Setuid, AProgramIgnoresItsCallersSettingsAndWorkingDirectory) {
  if (!is_emulated()) GTEST_SKIP() << "this installs a setuid program";
  EXPECT_TRUE(mentions(output(04755).c_str(), {"regions are not saved", "opened"}));
  EXPECT_FALSE(exists("chosen") || exists("tare-output"));
  EXPECT_EQ(output(04755, "own"), "saved cycles for run \"\"\nopened\n");
  EXPECT_TRUE(exists("own") && !exists("chosen"));

  EXPECT_TRUE(mentions(output(0755).c_str(), {"saved page-faults for run \"mine\"", "TARE_STOP"}));
  EXPECT_TRUE(exists("chosen"));
}

}  // namespace
}  // namespace support
