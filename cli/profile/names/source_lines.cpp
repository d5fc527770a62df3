#include "profile/names/source_lines.h"

#include <algorithm>
#include <set>

namespace tare::cli::profile {

// dwarf_addrdie() would do, but it needs .debug_aranges, which Clang leaves out.
SourceLines::SourceLines(Dwarf *dwarf, uint64_t code_start)
    : code_start_(std::max<uint64_t>(code_start, 2)) {
  Dwarf_CU *unit = nullptr;
  Dwarf_Die die;
  while (dwarf && dwarf_get_units(dwarf, unit, &unit, nullptr, nullptr, &die, nullptr) == 0) {
    for_each_range(die, [&](uint64_t start, uint64_t end) {
      if (is_real_code(start)) units_.push_back({start, end, die});
    });
  }
  std::stable_sort(units_.begin(), units_.end(),
                   [](const UnitRange &a, const UnitRange &b) { return a.start < b.start; });
}

// When a linker discards a function, it leaves the function's lines at address 0. From there they
// can overlap real code, and libdw sorts all of a unit's rows together. Such a sequence is
// recognised because it ends where none of the unit's real code ends. Returns the end of the last
// one.
uint64_t SourceLines::end_of_discarded(Dwarf_Die &unit) {
  const auto [known, is_new] = discarded_ends_.try_emplace(unit.cu, 0);
  Dwarf_Lines *rows = nullptr;
  size_t count = 0;
  Dwarf_Addr address = 0;
  if (!is_new || dwarf_getsrclines(&unit, &rows, &count) != 0 ||
      dwarf_lineaddr(dwarf_onesrcline(rows, 0), &address) != 0 || address >= code_start_) {
    return known->second;
  }
  std::multiset<uint64_t> real_ends;
  for (const UnitRange &range : units_)
    if (range.unit.cu == unit.cu) real_ends.insert(range.end);
  for (size_t i = 0; i < count; i++) {
    Dwarf_Line *row = dwarf_onesrcline(rows, i);
    bool is_end = false;
    dwarf_lineendsequence(row, &is_end);
    if (!is_end || dwarf_lineaddr(row, &address) != 0) continue;
    if (real_ends.extract(address).empty()) known->second = address;
  }
  return known->second;
}

Dwarf_Die *SourceLines::unit_at(uint64_t address) {
  const auto after = std::partition_point(units_.begin(), units_.end(),
                                          [&](const UnitRange &r) { return r.start <= address; });
  return after == units_.begin() || address >= after[-1].end ? nullptr : &after[-1].unit;
}

std::optional<SourceLine> SourceLines::find(uint64_t address) {
  Dwarf_Die *unit = unit_at(address);
  Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address) : nullptr;
  const char *file = line ? dwarf_linesrc(line, nullptr, nullptr) : nullptr;
  int number = 0;
  Dwarf_Addr start = 0;
  if (!file || dwarf_lineno(line, &number) != 0 || number <= 0) return std::nullopt;
  if (dwarf_lineaddr(line, &start) != 0 || start <= end_of_discarded(*unit)) return std::nullopt;
  return SourceLine{file, number};
}

}  // namespace tare::cli::profile
