// From the FILE that a user typed to the file that the program runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "support/descriptor.h"

namespace tare::cli::probes {

struct LocatedFile {
  Descriptor file;
  std::string path;        // as the program knows it
  bool is_mapped = false;  // by the process
};

// `typed` is a path or a command. If `pid` is not 0, it is first sought among the files that this
// process has mapped, and a path is as the process sees it. Throws if it can mean several files.
std::optional<LocatedFile> locate(const std::string &typed, int64_t pid);

struct OwnCode {
  Descriptor file;
  uint64_t offset;
};

// The file that holds this code of the recorder's.
OwnCode locate_own(const void *code);

// A path to an open file, even one that has been deleted or is in another mount namespace.
inline std::string path_through(const Descriptor &file) {
  return "/proc/self/fd/" + std::to_string(file.get());
}

}  // namespace tare::cli::probes
