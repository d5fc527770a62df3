// Which files of sysfs the library may remember, and the store that holds them.
#include <gtest/gtest.h>

#include <string>

#include "support/child.h"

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

TEST(FixedFiles, AFullStoreKeepsWhatItHas) {
  in_child([] {
    const auto contents_of = [](int file) { return std::string(file, static_cast<char>(file)); };
    for (int file = 0; file < 500; file++) {
      const std::string contents = contents_of(file);
      fixed_file_keep(std::to_string(file).c_str(), {contents.data(), contents.size()});
    }
    int kept = 0;
    for (int file = 0; file < 500; file++) {
      const span found = fixed_file_find(std::to_string(file).c_str());
      if (found.text == nullptr) continue;
      kept++;
      EXPECT_EQ(std::string(found.text, found.length), contents_of(file));
    }
    EXPECT_TRUE(kept > 20 && kept < 500) << kept;
  });
}

}  // namespace
}  // namespace support
