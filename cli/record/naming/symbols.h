#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "profile/load/identity.h"
#include "support/clock.h"

namespace tare::cli::sampling::naming {

// The limit on names that are kept for Stage::restate(). It applies once to files and once to
// generated code.
constexpr size_t most_kept_bytes = 32 << 20;
constexpr size_t most_name_bytes = 4096;  // a recording cuts any text there

// By the clock of records.
inline uint64_t time_now() {
  return static_cast<uint64_t>(now_ns(CLOCK_MONOTONIC_RAW));
}

// The fields of a TARE_RECORD_SYMBOL, except those that say which file or process it belongs to.
struct KeptSymbol {
  uint64_t offset, length;
  std::string name;
  uint64_t since = 0;  // for generated code

  size_t bytes() const { return 160 + name.size(); }  // including its container's overhead
};

// Receives the names and notes that go into the recording.
class SymbolSink {
 public:
  virtual void put(const profile::Identity &code, const KeptSymbol &symbol) = 0;
  virtual void put(pid_t process, const KeptSymbol &symbol) = 0;
  // The same text is passed on once.
  virtual void note(const std::string &text) = 0;

 protected:
  ~SymbolSink() = default;
};

}  // namespace tare::cli::sampling::naming
