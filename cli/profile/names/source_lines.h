#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tare::cli::profile {

struct SourceLine {
  std::string file;
  int number;
};

// Calls `visit` with the start and the end of each range of an entry's code.
template <typename Visit>
void for_each_range(Dwarf_Die &die, Visit visit) {
  Dwarf_Addr base = 0, start = 0, end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;)
    if (end > start) visit(start, end);
}

// The DWARF line tables of a file, which must outlive this. `dwarf` may be null.
class SourceLines {
 public:
  SourceLines(Dwarf *dwarf, uint64_t code_start);

  // The compilation unit that has the code at an address, or null.
  Dwarf_Die *unit_at(uint64_t address);
  bool is_real_code(uint64_t address) const { return address >= code_start_; }
  std::optional<SourceLine> find(uint64_t address);

 private:
  struct UnitRange {
    uint64_t start;
    uint64_t end;
    Dwarf_Die unit;
  };

  uint64_t end_of_discarded(Dwarf_Die &unit);

  uint64_t code_start_;  // linkers put what they discard at 0, 1 or a small offset
  std::vector<UnitRange> units_;
  std::map<Dwarf_CU *, uint64_t> discarded_ends_;
};

}  // namespace tare::cli::profile
