// What the process holds, as the kernel sees it.
#ifndef TARE_TESTS_RESOURCES_H
#define TARE_TESTS_RESOURCES_H

#include <dirent.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <fstream>
#include <string>
#include <vector>

#include "workloads.h"

namespace support {

// The open descriptors whose target's name contains `kind`.
inline std::vector<int> descriptors(const std::string &kind = "") {
  std::vector<int> found;
  DIR *directory = opendir("/proc/self/fd");
  if (directory == nullptr) abort();
  while (const dirent *entry = readdir(directory)) {
    std::array<char, 256> target{};
    if (readlinkat(dirfd(directory), entry->d_name, target.data(), target.size() - 1) < 0) continue;
    const int fd = std::stoi(entry->d_name);
    if (fd != dirfd(directory) && std::string(target.data()).find(kind) != std::string::npos)
      found.push_back(fd);
  }
  closedir(directory);
  return found;
}

inline int perf_mappings() {
  std::ifstream maps("/proc/self/maps");
  int count = 0;
  for (std::string line; std::getline(maps, line);)
    if (line.find("[perf_event]") != std::string::npos) count++;
  return count;
}

// Equal before and after anything that leaks nothing.
inline std::string held_resources() {
  return std::to_string(descriptors().size()) + " descriptors, " + std::to_string(perf_mappings()) +
         " counter mappings";
}

// How many of the process's counter descriptors give another reading after some work.
inline int advancing_descriptors() {
  int count = 0;
  for (const int fd : descriptors("[perf_event]")) {
    std::array<uint64_t, 1024> before{}, after{};
    if (read(fd, before.data(), sizeof before) <= 0) continue;
    spin(10'000);
    if (read(fd, after.data(), sizeof after) > 0 && before != after) count++;
  }
  return count;
}

// The read() calls that this thread has made, or -1 if the kernel keeps no such count.
inline int64_t read_syscalls() {
  std::ifstream io("/proc/thread-self/io");
  std::string key;
  for (int64_t value = 0; io >> key >> value;)
    if (key == "syscr:") return value;
  return -1;
}

}  // namespace support

#endif
