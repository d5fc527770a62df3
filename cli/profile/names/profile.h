// The second stage of a report: a capture whose places have names.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "profile/load/capture.h"
#include "profile/names/binary.h"

namespace tare::cli::profile {

struct Function {
  Index binary;
  std::string name;  // "libz.so+0x4a10" if it has none
  bool named;
};

class Profile : public Capture {
 public:
  Profile(const std::string &path, Scope scope);

  const std::vector<Function> &functions() const { return functions_; }
  const Function &function(Index index) const { return functions_[index]; }
  // A sample's own place is in the function that was compiled, whatever was inlined there. Its
  // stack has a frame for each inlined function too.
  Index function_of(Index place) const { return function_by_place_[place]; }
  // Time in the kernel goes to the program's function that entered it, where that is known.
  Index owner_of(const Sample &sample) const {
    return function_of(sample.user_place == none ? sample.place : sample.user_place);
  }

  // By the index that `code` gave it.
  Binary &binary(Index index) const;
  std::string binary_name(Index index) const { return binary(function(index).binary).short_name(); }
  std::optional<SourceLine> line_of(Index place) const;

 private:
  void name_places();
  void expand_inlined_calls();

  mutable std::deque<Binary> binaries_;  // each reads its file when first asked
  std::vector<Function> functions_;
  std::vector<Index> function_by_place_;
  // Places for inlined functions are copies, added at the end. For each, this holds how many
  // inlined calls lie inside its function.
  std::vector<uint8_t> inlined_depths_;
};

}  // namespace tare::cli::profile
