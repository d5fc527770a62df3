// Region output in a folder where others can make, move and link files.
#include "support/regions.h"

namespace support {
namespace {

// Set in a child, it stops the wall clock, and so makes the name of the output known beforehand.
volatile bool wall_clock_stands;

class SharedFolder : public RegionTest {
 protected:
  void SetUp() override {
    RegionTest::SetUp();
    std::filesystem::create_directories(folder_);
    std::ofstream(victim()) << "precious";
  }
  std::string victim() const { return root_ + "/victim"; }

  static void make_the_file_grow() {
    for (int i = 0; i < 500; i++) pair(std::to_string(i).c_str());
  }
};

TEST_F(SharedFolder, NamesThatWereTakenBeforehandAreLeftAlone) {
  run("task-clock", [this] {
    std::array<char, 72> host{};
    gethostname(host.data(), host.size() - 1);
    std::replace(host.begin(), host.end(), '.', '_');
    const std::string stem = folder_ + "/" + host.data() + "-" + std::to_string(getpid()) + "-";
    std::filesystem::create_symlink(victim(), stem + "0.tare.new");
    std::filesystem::create_symlink(victim(), stem + "1.tare");
    std::filesystem::create_symlink(root_ + "/absent", stem + "2.tare.new");
    std::ofstream(stem + "3.tare") << "another's";
    wall_clock_stands = true;
    pair("work");
    ASSERT_STREQ(tare_region_output_file(), (stem + "4.tare").c_str());
    EXPECT_EQ(RegionFile(stem + "4.tare").calls(), (Calls{{"work", 1}}));
    EXPECT_EQ(contents(stem + "3.tare"), "another's");
  });
  EXPECT_EQ(files().size(), 5U);
  EXPECT_EQ(contents(victim()), "precious");
  EXPECT_FALSE(std::filesystem::exists(root_ + "/absent"));
}

TEST_F(SharedFolder, ALinkPutInPlaceOfTheFileIsNotWrittenThrough) {
  for (const bool symbolic : {true, false})
    run("task-clock", [&] {
      pair("first");
      const char *path = tare_region_output_file();
      ASSERT_EQ(unlink(path), 0);
      ASSERT_EQ((symbolic ? symlink : link)(victim().c_str(), path), 0);
      make_the_file_grow();
    });
  EXPECT_EQ(contents(victim()), "precious");
  EXPECT_EQ(message_count(), 2) << messages();
}

}  // namespace
}  // namespace support

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int clock_gettime(clockid_t clock, timespec *now) noexcept {
  if (clock != CLOCK_REALTIME || !support::wall_clock_stands)
    return static_cast<int>(syscall(SYS_clock_gettime, clock, now));
  *now = {};
  return 0;
}
