// System settings, which only tests inside the emulated machine may change.
#ifndef TARE_TESTS_SETTINGS_H
#define TARE_TESTS_SETTINGS_H

#include <gtest/gtest.h>

#include <fstream>
#include <string>
#include <utility>

#include "emulated_machine.h"
#include "support/core_types.h"

namespace support {

// Puts the earlier value back at its end.
class Setting {
 public:
  explicit Setting(std::string path) : path_(std::move(path)), earlier_(get()) {}
  Setting(std::string path, int value) : Setting(std::move(path)) { set(value); }
  Setting(const Setting &) = delete;
  Setting &operator=(const Setting &) = delete;
  ~Setting() {
    if (is_emulated() && get() != earlier_) set(earlier_);
  }

  int get() const {
    int value = 0;
    std::ifstream(path_) >> value;
    return value;
  }

  void set(int value) const {
    ASSERT_TRUE(is_emulated()) << path_ << " belongs to a real machine";
    std::ofstream(path_) << value << '\n';
    ASSERT_EQ(get(), value) << path_;
  }

 private:
  std::string path_;
  int earlier_;
};

constexpr const char *kParanoid = "/proc/sys/kernel/perf_event_paranoid";
constexpr const char *kWatchdog = "/proc/sys/kernel/nmi_watchdog";
constexpr const char *kMaxSampleRate = "/proc/sys/kernel/perf_event_max_sample_rate";

// After slow interrupts the kernel lowers its limit on samples a second, unless this lasts.
class SteadySampleLimit {
  const Setting rate_{kMaxSampleRate, 100'000};
  const Setting share_of_time_{"/proc/sys/kernel/perf_cpu_time_max_percent", 0};
};

// On a hybrid CPU, either type's file sets both.
inline std::string user_reads_file() {
#ifdef __aarch64__
  return "/proc/sys/kernel/perf_user_access";
#else
  return kPmuFolder + core_types()[0].name + "/rdpmc";
#endif
}

}  // namespace support

#endif
