// The recorded programs' code: from an address in a process to a place in a file, and to a stack.
// No file is opened here.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "profile/load/address_space.h"
#include "profile/load/generated_names.h"
#include "profile/load/recording.h"

namespace tare::cli::profile {

// An index into one of a profile's tables.
using Index = uint32_t;
constexpr Index none = UINT32_MAX;

// One instruction.
struct Place {
  Index binary;
  uint64_t offset;                              // in the file; for code without one, the address
  const std::string *generated_name = nullptr;  // the place then stands for all code of that name
};

// A place, and the stack that called it or `none`.
struct Frame {
  Index place;
  Index caller;
};

// What a recording holds of a binary, for when the binary itself is gone.
struct StoredCode {
  struct Function {
    uint64_t offset, length;
    std::string name;  // as in tare_symbol
  };

  std::vector<Function> functions;
  std::set<std::pair<uint64_t, uint64_t>> mapped_parts;  // each an offset and a length
};

class Code {
 public:
  // Binaries that every profile has. An address goes to `remapped` if its mapping changed during
  // the time in which its sample could have been taken. The last two have one place each, which
  // stands for the callers that are missing from a stack.
  static constexpr Index kernel = 0, unmapped = 1, remapped = 2, too_deep = 3, not_unwound = 4;

  explicit Code(const Recording &recording);

  // Takes every record in order, and heeds those that change or date the mappings.
  void follow(const tare_record &record);

  // For an address of the sample that was followed last.
  Index locate(const tare_record &sample, uint64_t address, bool in_kernel);
  // Whether the present mapping of a user's address may not be the one that the sample saw.
  bool has_moved(const tare_record &sample, uint64_t address) {
    return earlier_range(sample, address) != nullptr;
  }
  Index stack_of(Index place, Index caller);
  // The caller to give a sample's outermost frame. It is `none` for a complete stack, and otherwise
  // the stand-in for the missing callers.
  Index root_of(const tare_record &sample);
  Index binary_for(const Identity &identity);

  // A second place at the same instruction, to stand for one of the functions inlined there.
  Index copy_place(Index place);
  // Replaces a stack's innermost frame by one frame for each of `places`, innermost first. Every
  // stack keeps its index, so a caller's index may then be higher than its callee's.
  void split_frame(Index stack, const std::vector<Index> &places);

  const std::vector<Identity> &binaries() const { return binaries_; }
  const StoredCode &stored_code_of(Index binary) const { return stored_[binary]; }
  const std::vector<Place> &places() const { return places_; }
  const std::vector<Frame> &frames() const { return frames_; }

 private:
  struct Range {
    uint64_t end;
    uint64_t bias;  // added to an address, it gives the offset in the file
    Index binary;

    bool maps_like(const Range &other) const {
      return binary == other.binary && bias == other.bias;
    }
  };
  struct FormerRange : Range {
    uint64_t start;
    uint64_t until;  // a time
  };
  struct Space {
    AddressSpace<Range> present;
    std::vector<FormerRange> former;  // in the order in which they went
  };
  // The times of the last three drains that had a CPU's samples, the latest first.
  struct Deliveries {
    uint64_t times[3] = {};
  };

  // Programs come back to few addresses and stacks, so small tables spare most searches.
  struct RecentPlace {
    uint64_t address = 0, generation = 0;
    int pid = 0;
    Index place = none;
    bool is_generated = false;
  };
  struct RecentFrame {
    Frame frame{none, none};
    Index stack = none;
  };
  static constexpr size_t recent_place_count = 8191, recent_frame_count = 32749;

  void map(const tare_mapping &mapping);
  void replace_space(const tare_record &record, AddressSpace<Range> ranges);
  void keep(const tare_symbol &symbol);
  void retire(Space &space, uint64_t start, const Range &range, uint64_t time);
  void date_batch(const tare_record &sample);
  const Range *earlier_range(const tare_record &sample, uint64_t address);
  Index place_in(const Range *range, uint64_t address);
  Index place_at(Index binary, uint64_t offset);
  Index add_place(const Place &place);
  Index generated_place(const tare_record &sample, uint64_t address);

  const Recording &recording_;
  std::unordered_map<int, Space> spaces_;
  uint64_t generation_ = 1;  // changes with any mapping
  uint64_t last_retirement_ = 0;
  std::vector<uint64_t> span_ends_;
  std::unordered_map<int, Deliveries> deliveries_;  // by CPU
  uint64_t taken_since_ = 0;  // the earliest that the last sample can have been taken
  std::vector<RecentPlace> recent_places_{recent_place_count};
  std::vector<RecentFrame> recent_frames_;
  std::vector<Identity> binaries_;
  std::deque<StoredCode> stored_;  // by binary
  std::map<Identity, Index> binary_indexes_;
  std::optional<GeneratedNames> generated_names_;
  std::unordered_map<const std::string *, Index> generated_places_;
  std::vector<Place> places_;
  std::vector<std::unordered_map<uint64_t, Index>> place_indexes_;  // by binary, then offset
  std::vector<Frame> frames_;
  std::vector<Index> stack_of_only_;  // by place: its frame without a caller
  std::unordered_map<uint64_t, Index> frame_indexes_;
};

}  // namespace tare::cli::profile
