#include "profile/load/memory.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <new>
#include <optional>
#include <string>

namespace tare::cli::profile {
namespace {

// From a line such as "MemAvailable: 12 kB".
std::optional<uint64_t> bytes_listed(const char *path, const std::string &key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.rfind(key, 0) == 0) return 1024 * std::strtoull(&line[key.size()], nullptr, 10);
  }
  return std::nullopt;
}

// The lowest limit of this process's control group and those around it.
uint64_t control_group_limit() {
  uint64_t least = UINT64_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.rfind("0::", 0) == 0;
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const std::string root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    std::string folder = root + line.substr(std::min(line.find('/'), line.size()));
    for (; folder.size() >= root.size(); folder.resize(folder.rfind('/'))) {
      std::ifstream file(folder + (unified ? "/memory.max" : "/memory.limit_in_bytes"));
      if (uint64_t limit = 0; file >> limit) least = std::min(least, limit);
    }
  }
  return least;
}

uint64_t own_bytes() {
  return bytes_listed("/proc/self/status", "RssAnon:").value_or(0);
}

}  // namespace

MemoryWatch::MemoryWatch() : most_bytes_(control_group_limit()) {
  if (const std::optional<uint64_t> available = bytes_listed("/proc/meminfo", "MemAvailable:")) {
    most_bytes_ = std::min(most_bytes_, *available + own_bytes());
  }
  // A vector that grows is there twice for a moment.
  most_bytes_ /= 2;
  most_bytes_ += bytes_listed("/proc/meminfo", "SwapFree:").value_or(0);
}

void MemoryWatch::check() const {
  if (own_bytes() + bytes_listed("/proc/self/status", "VmSwap:").value_or(0) > most_bytes_) {
    throw std::bad_alloc();
  }
}

}  // namespace tare::cli::profile
