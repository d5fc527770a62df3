#pragma once

#include <tare/sample.h>

#include <cstdint>
#include <string>
#include <tuple>

namespace tare::cli::profile {

// What a recording knows about a piece of code.
struct Identity {
  enum class Kind : uint8_t { file, vdso, kernel, no_file, stand_in };

  Kind kind = Kind::no_file;
  std::string path;
  std::string build_id;  // in hexadecimal
  uint64_t size = 0;     // for the vDSO, that of its pointers
  uint64_t mtime_ns = 0;
  bool same_kernel = false;  // whether the running kernel's vDSO or addresses are the recorded ones

  static Identity of(const tare_mapping &mapping);
  static Identity of(const tare_symbol &symbol);
  static Identity of_kernel() { return {Kind::kernel, "[kernel]", ""}; }

  // Whether a file can be told from a later one of the same name.
  bool is_known() const { return kind == Kind::file && (!build_id.empty() || size != 0); }

  // What is added to an address in a mapping of this code to give the offset of a place.
  uint64_t bias_in(const tare_mapping &mapping) const {
    return kind == Kind::no_file ? 0 : (kind == Kind::vdso ? 0 : mapping.offset) - mapping.start;
  }

  bool operator<(const Identity &other) const {
    return std::tie(path, build_id, size, mtime_ns, kind) <
           std::tie(other.path, other.build_id, other.size, other.mtime_ns, other.kind);
  }
};

}  // namespace tare::cli::profile
