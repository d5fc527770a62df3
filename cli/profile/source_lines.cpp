#include "profile/source_lines.h"

#include <algorithm>

#include "profile/elf_file.h"

namespace tare::cli::profile {

// dwarf_addrdie() would do, but it needs .debug_aranges, which Clang leaves out.
SourceLines::SourceLines(const ElfFile &file)
    : dwarf_(dwarf_begin_elf(file.elf(), DWARF_C_READ, nullptr)) {
  Dwarf_CU *unit = nullptr;
  Dwarf_Die die;
  while (dwarf_ && dwarf_get_units(dwarf_, unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    Dwarf_Addr base = 0, start = 0, end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &start, &end)) > 0;) {
      // Linkers move discarded code to address 0 or 1, where it could cover real code.
      if (start > 1 && end > start) units_.push_back({start, end, die});
    }
  }
  std::stable_sort(units_.begin(), units_.end(),
                   [](const UnitRange &a, const UnitRange &b) { return a.start < b.start; });
}

SourceLines::~SourceLines() {
  dwarf_end(dwarf_);
}

std::optional<SourceLine> SourceLines::find(uint64_t address) {
  const auto after = std::partition_point(units_.begin(), units_.end(),
                                          [&](const UnitRange &r) { return r.start <= address; });
  if (after == units_.begin() || address >= after[-1].end) return std::nullopt;
  Dwarf_Line *line = dwarf_getsrc_die(&after[-1].unit, address);
  const char *file = line ? dwarf_linesrc(line, nullptr, nullptr) : nullptr;
  int number = 0;
  if (!file || dwarf_lineno(line, &number) != 0 || number <= 0) return std::nullopt;
  return SourceLine{file, number};
}

}  // namespace tare::cli::profile
