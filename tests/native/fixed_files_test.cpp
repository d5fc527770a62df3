// Which files of sysfs the library may remember, and the store that holds them.
#include <gtest/gtest.h>

#include <string>
#include <thread>
#include <vector>

extern "C" {
#include "kernel/fixed_files.h"
}

namespace support {
namespace {

TEST(FixedFiles, AreOnlyACorePmusTypeFormatsAndEvents) {
  const std::string pmus = "/sys/bus/event_source/devices/";
  for (const char *file : {"cpu/type", "cpu/format", "cpu_atom/format/umask", "armv8_pmuv3/events"})
    EXPECT_TRUE(file_is_fixed((pmus + file).c_str())) << file;
  for (const char *file : {"", "cpu", "cpu/rdpmc", "cpu_atom/cpus", "msr/type", "power/events"})
    EXPECT_FALSE(file_is_fixed((pmus + file).c_str())) << file;
  EXPECT_FALSE(file_is_fixed("/proc/sys/kernel/nmi_watchdog"));
}

TEST(FixedFiles, ThreadsThatKeepFilesAtOnceLoseNone) {
  constexpr int kFiles = 400, kThreads = 4;
  const auto contents_of = [](int file) { return std::string(file, static_cast<char>(file)); };
  std::vector<std::thread> threads;
  threads.reserve(kThreads);
  for (int first = 0; first < kThreads; first++)
    threads.emplace_back([=] {
      for (int file = first; file < kFiles; file += kThreads) {
        const std::string contents = contents_of(file);
        fixed_file_keep(std::to_string(file).c_str(), {contents.data(), contents.size()});
      }
    });
  for (std::thread &thread : threads) thread.join();
  for (int file = 0; file < kFiles; file++) {
    const slice found = fixed_file_find(std::to_string(file).c_str());
    ASSERT_NE(found.text, nullptr) << file;
    EXPECT_EQ(std::string(found.text, found.length), contents_of(file));
  }
  EXPECT_EQ(fixed_file_find(std::to_string(kFiles).c_str()).text, nullptr);
}

}  // namespace
}  // namespace support
