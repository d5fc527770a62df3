#pragma once

#include <cstdint>
#include <string>

namespace tare::cli::profile {

// What a recording knows about a piece of code.
struct Identity {
  enum class Kind : uint8_t { file, vdso, kernel, no_file, stand_in };

  Kind kind = Kind::no_file;
  std::string path;
  std::string build_id;  // in hexadecimal
  uint64_t size = 0;
  uint64_t mtime_ns = 0;
  bool same_kernel = false;  // whether the running kernel's vDSO or addresses are the recorded ones
};

}  // namespace tare::cli::profile
