// The recorded programs' code: from an address in a process to a place, a function and a stack.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "profile/binary.h"

namespace tare::cli::profile {

// An index into one of a profile's tables.
using Index = uint32_t;
constexpr Index none = UINT32_MAX;

struct Function {
  Index binary;
  std::string name;  // "libz.so+0x4a10" if it has none
  bool named;
};

// One instruction.
struct Place {
  Index function;
  uint64_t address;  // in its binary's own numbering
};

// A function, and the stack that called it or `none`.
struct Frame {
  Index function;
  Index caller;
};

class Code {
 public:
  static constexpr Index kernel = 0, unmapped = 1;  // binaries that every profile has

  explicit Code(Identity kernel_identity);

  void map(int pid, uint64_t start, uint64_t length, uint64_t offset, const Identity &identity);
  void fork(int parent, int child);
  void exec(int pid);

  // By the mappings so far.
  Index locate(int pid, uint64_t address, bool in_kernel);
  Index stack_of(Index function, Index caller);

  Index binary_for(const Identity &identity);
  Binary &binary(Index index) const { return binaries_[index].binary; }
  size_t binary_count() const { return binaries_.size(); }

  const std::vector<Function> &functions() const { return functions_; }
  const std::vector<Place> &places() const { return places_; }
  const std::vector<Frame> &frames() const { return frames_; }

 private:
  struct Range {
    uint64_t end;
    uint64_t bias;  // added to an address, it gives the offset in the file
    Index binary;
  };
  struct KnownBinary {
    Binary binary;
    std::unordered_map<uint64_t, Index> place_at_offset;
    std::map<std::pair<uint64_t, const Symbol *>, Index>
        functions;  // by start, which two may share
  };

  // Programs come back to few addresses, so a small table spares most searches.
  struct Recent {
    uint64_t address = 0, generation = 0;
    int pid = 0;
    Index place = none;
  };
  static constexpr size_t recent_count = 8191;

  Index search(int pid, uint64_t address);
  Index place_at(Index binary, uint64_t offset);
  Index function_at(Index binary, uint64_t address);

  std::unordered_map<int, std::map<uint64_t, Range>> spaces_;
  uint64_t generation_ = 1;  // changes with any mapping
  std::vector<Recent> recent_{recent_count};
  mutable std::deque<KnownBinary> binaries_;  // each reads its file when first asked
  std::map<std::tuple<std::string, std::string, uint64_t, uint64_t, bool>, Index> binary_indexes_;
  std::vector<Function> functions_;
  std::vector<Place> places_;
  std::vector<Frame> frames_;
  std::vector<Index> stack_of_only_;  // by function: its frame without a caller
  std::unordered_map<uint64_t, Index> frame_indexes_;
};

}  // namespace tare::cli::profile
