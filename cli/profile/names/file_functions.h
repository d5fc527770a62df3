#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "profile/names/elf_file.h"
#include "profile/names/symbol_table.h"

namespace tare::cli::profile {

// The functions of a file, which must outlive this: those that it or its debug file names, and
// the bounds of the others from the unwind tables, which stripping leaves in place.
class FileFunctions {
 public:
  FileFunctions(const ElfFile &file, const ElfFile *debug_file);

  const Symbol *at(uint64_t address);
  const SymbolTable &named() const { return named_; }

 private:
  // Both count from the start of .eh_frame_hdr.
  struct UnwindEntry {
    int32_t code, description;
  };

  void read_unwind_index();
  const Symbol *by_unwind_index(uint64_t address);

  const ElfFile &file_;
  SymbolTable named_;
  GElf_Phdr index_segment_{};
  std::vector<UnwindEntry> index_;
  std::map<int32_t, Symbol> bounds_;  // by UnwindEntry::code
};

}  // namespace tare::cli::profile
