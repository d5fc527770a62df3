// The types of core of a hybrid CPU, found without the library.
#ifndef TARE_TESTS_CORE_TYPES_H
#define TARE_TESTS_CORE_TYPES_H

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace support {

constexpr const char *kPmuFolder = "/sys/bus/event_source/devices/";

struct CoreType {
  std::string name;
  uint64_t pmu;  // for the top half of a generic event's config
  std::vector<int> cpus;
};

// Reads a list such as "0-3,8".
inline std::vector<int> cpus_in(const std::string &path) {
  std::vector<int> cpus;
  std::ifstream list(path);
  for (int first = 0; list >> first; list.ignore()) {
    int last = first;
    if (list.peek() == '-') list.ignore() >> last;
    for (int cpu = first; cpu <= last; cpu++) cpus.push_back(cpu);
  }
  return cpus;
}

// In the order of their CPUs. A CPU that is not hybrid has one, named "cpu".
inline const std::vector<CoreType> &core_types() {
  static const std::vector<CoreType> types = [] {
    std::vector<CoreType> found;
    std::error_code absent;
    for (const auto &entry : std::filesystem::directory_iterator(kPmuFolder, absent)) {
      CoreType type{entry.path().filename(), 0, cpus_in(entry.path() / "cpus")};
      std::ifstream(entry.path() / "type") >> type.pmu;
      if (!type.cpus.empty()) found.push_back(type);
    }
    std::sort(found.begin(), found.end(),
              [](const CoreType &a, const CoreType &b) { return a.cpus < b.cpus; });
    if (found.size() < 2) found = {{"cpu", 0, cpus_in("/sys/devices/system/cpu/online")}};
    return found;
  }();
  return types;
}

inline bool is_hybrid() {
  return core_types().size() > 1;
}

// Whether the first type's PMU has this file in sysfs.
inline bool core_pmu_has(const std::string &file) {
  return std::filesystem::exists(kPmuFolder + core_types()[0].name + "/" + file);
}

}  // namespace support

#endif
