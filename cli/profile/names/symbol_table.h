#pragma once

#include <gelf.h>

#include <cstdint>
#include <string>
#include <vector>

namespace tare::cli::profile {

class ElfFile;

struct Symbol {
  uint64_t start;
  uint64_t end;
  std::string name;  // mangled; empty if only the function's bounds are known
  bool is_local;
};

// Functions by address. An address outside every function's stated bounds has no symbol: the
// nearest one before it would often be the wrong one.
class SymbolTable {
 public:
  SymbolTable() = default;
  explicit SymbolTable(std::vector<Symbol> symbols);

  // The innermost, as assembly code may have one inside another.
  const Symbol *find(uint64_t address) const;
  const Symbol *starting_at(uint64_t address) const;
  const std::vector<Symbol> &all() const { return symbols_; }
  bool empty() const { return symbols_.empty(); }

 private:
  size_t count_up_to(uint64_t address) const;

  std::vector<Symbol> symbols_;
  std::vector<uint64_t> reach_;  // by symbol: the highest end of it and those before it
};

void add_if_function(const GElf_Sym &symbol, const char *name, std::vector<Symbol> &symbols);

// From the section of type SHT_SYMTAB or SHT_DYNSYM.
std::vector<Symbol> named_functions(const ElfFile &file, uint32_t section_type);

// Each procedure linkage table as one function, with its section's name.
std::vector<Symbol> call_stubs(const ElfFile &file);

// From the unwind tables, which stripping leaves in place.
SymbolTable function_bounds(const ElfFile &file);

// The running kernel's own code, without modules, which may have moved since a recording was made.
// Empty if this user may not see addresses.
SymbolTable kernel_functions();

std::string demangled(const std::string &name);

}  // namespace tare::cli::profile
