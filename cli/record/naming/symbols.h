#pragma once

#include <sys/types.h>

#include <cstdint>
#include <ctime>
#include <string>

#include "profile/load/identity.h"

namespace tare::cli::sampling::naming {

// Of files and of generated code, each: the names that are held to be restated.
constexpr size_t most_kept_bytes = 32 << 20;
constexpr size_t most_name_bytes = 4096;  // a recording cuts any text there

// By the clock of records.
inline uint64_t time_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  return now.tv_sec * UINT64_C(1'000'000'000) + now.tv_nsec;
}

// A TARE_RECORD_SYMBOL, but for the code that it belongs to.
struct KeptSymbol {
  uint64_t offset, length;
  std::string name;
  uint64_t since = 0;  // for generated code

  size_t bytes() const { return 160 + name.size(); }  // with what its holder needs to find it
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
