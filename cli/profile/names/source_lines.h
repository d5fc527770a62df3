#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tare::cli::profile {

class ElfFile;

struct SourceLine {
  std::string file;
  int number;
};

// The DWARF line tables of a file, which must outlive this.
class SourceLines {
 public:
  explicit SourceLines(const ElfFile &file);
  SourceLines(const SourceLines &) = delete;
  SourceLines &operator=(const SourceLines &) = delete;
  ~SourceLines();

  bool empty() const { return units_.empty(); }
  std::optional<SourceLine> find(uint64_t address);

 private:
  struct UnitRange {
    uint64_t start;
    uint64_t end;
    Dwarf_Die unit;
  };

  uint64_t end_of_discarded(Dwarf_Die &unit);

  Dwarf *dwarf_;
  uint64_t code_start_;  // linkers put what they discard at 0, 1 or a small offset
  std::vector<UnitRange> units_;
  std::map<Dwarf_CU *, uint64_t> discarded_ends_;
};

}  // namespace tare::cli::profile
