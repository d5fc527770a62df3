#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "profile/load/address_space.h"
#include "profile/names/source_lines.h"

namespace tare::cli::profile {

// Finds the functions that are inlined at an address. dwarf_getscopes() would search a whole
// compilation unit each time, so this indexes each function once, when it is first needed.
class InlinedCalls {
 public:
  static constexpr size_t most_depth = 200;  // of nested entries

  explicit InlinedCalls(SourceLines &lines) : lines_(lines) {}

  // The functions that were called, innermost first. Their names may be mangled.
  std::vector<const char *> names_at(uint64_t address);
  // Where the function of that index was called.
  std::optional<SourceLine> call_site(uint64_t address, size_t index);

 private:
  struct Call {
    Dwarf_Die die;
    const char *name;
    const Call *outer;
  };
  struct CallRange {
    uint64_t end;
    const Call *call;
  };
  struct FunctionRange {
    uint64_t end;
    Dwarf_Die die;
  };

  const Call *innermost_at(uint64_t address);
  void index_functions(Dwarf_Die &scope, AddressSpace<FunctionRange> &functions, size_t depth);
  void index_calls(Dwarf_Die &scope, const Call *outer, AddressSpace<CallRange> &calls,
                   size_t depth);

  SourceLines &lines_;
  std::unordered_map<Dwarf_CU *, AddressSpace<FunctionRange>> units_;
  std::unordered_map<void *, AddressSpace<CallRange>> functions_;  // by their entries' addresses
  std::deque<Call> calls_;
};

}  // namespace tare::cli::profile
