#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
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

  Dwarf *dwarf_;
  std::vector<UnitRange> units_;
};

}  // namespace tare::cli::profile
