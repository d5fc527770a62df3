#include "profile/names/file_functions.h"

#include <dwarf.h>

#include <algorithm>
#include <cstring>

namespace tare::cli::profile {
namespace {

bool read_exactly(const ElfFile &file, uint64_t offset, void *bytes, size_t size) {
  return pread(file.descriptor(), bytes, size, static_cast<off_t>(offset)) ==
         static_cast<ssize_t>(size);
}

}  // namespace

FileFunctions::FileFunctions(const ElfFile &file, const ElfFile *debug_file) : file_(file) {
  // The debug file's first: stripping may have left some of the file's own.
  std::vector<Symbol> symbols;
  if (debug_file) symbols = debug_file->functions();
  if (symbols.empty()) symbols = file.functions();
  // Each table of call stubs is one function, with its section's name.
  for (const auto &[name, header, handle] : file.sections()) {
    if (header.sh_flags & SHF_EXECINSTR && (name.substr(0, 4) == ".plt" || name == ".iplt"))
      symbols.push_back({header.sh_addr, header.sh_addr + header.sh_size, std::string(name), true});
  }
  named_ = SymbolTable(std::move(symbols));
  read_unwind_index();
}

const Symbol *FileFunctions::at(uint64_t address) {
  const Symbol *named = named_.find(address);
  return named ? named : by_unwind_index(address);
}

// libdw reads these tables too, but does not tell where a function starts. Only the encodings that
// linkers use are read here.
void FileFunctions::read_unwind_index() {
  constexpr uint8_t usual[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                               DW_EH_PE_datarel | DW_EH_PE_sdata4};
  constexpr uint32_t most_functions = 1 << 23;
  for (const GElf_Phdr &segment : file_.segments())
    if (segment.p_type == PT_GNU_EH_FRAME) index_segment_ = segment;
  struct {
    uint8_t encodings[4];
    uint32_t table, count;
  } header{};
  if (!read_exactly(file_, index_segment_.p_offset, &header, sizeof header) ||
      std::memcmp(header.encodings, usual, sizeof usual) != 0 || header.count > most_functions ||
      header.count > index_segment_.p_filesz / sizeof(UnwindEntry)) {
    return;
  }
  index_.resize(header.count);
  const auto lower = [](const UnwindEntry &a, const UnwindEntry &b) { return a.code < b.code; };
  if (!read_exactly(file_, index_segment_.p_offset + sizeof header, index_.data(),
                    index_.size() * sizeof(UnwindEntry)) ||
      !std::is_sorted(index_.begin(), index_.end(), lower)) {
    index_ = {};
  }
}

const Symbol *FileFunctions::by_unwind_index(uint64_t address) {
  const auto wanted = static_cast<int64_t>(address - index_segment_.p_vaddr);
  const auto after = std::partition_point(
      index_.begin(), index_.end(), [&](const UnwindEntry &each) { return each.code <= wanted; });
  if (after == index_.begin()) return nullptr;
  const UnwindEntry &entry = after[-1];
  const uint64_t start = index_segment_.p_vaddr + entry.code;
  const auto [found, is_new] = bounds_.try_emplace(entry.code, Symbol{start, start, "", true});
  Symbol &function = found->second;
  struct {
    int32_t length, common_part, code, code_size;
  } description{};
  if (is_new &&
      read_exactly(file_, index_segment_.p_offset + entry.description, &description,
                   sizeof description) &&
      description.code_size > 0 &&
      int64_t{entry.description} + 8 + description.code == entry.code) {
    function.end = start + description.code_size;
    // Assembly code often states no size.
    const Symbol *label = named_.starting_at(start);
    if (label && label->end == label->start) function.name = label->name;
  }
  return address >= start && address < function.end ? &function : nullptr;
}

}  // namespace tare::cli::profile
