#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tare::cli::profile {

class ElfFile;

struct Symbol {
  uint64_t start;
  uint64_t end;
  std::string name;  // mangled; empty if only the function's bounds are known
  int binding;       // lower is preferred among aliases: global 0, local 1, weak 2
};

// Functions by address. An address outside every function's stated bounds has no symbol: the
// nearest one before it would often be the wrong one.
class SymbolTable {
 public:
  SymbolTable() = default;
  explicit SymbolTable(std::vector<Symbol> symbols);

  const Symbol *find(uint64_t address) const;
  const std::vector<Symbol> &all() const { return symbols_; }
  bool empty() const { return symbols_.empty(); }

 private:
  std::vector<Symbol> symbols_;
};

// From the section of type SHT_SYMTAB or SHT_DYNSYM.
SymbolTable named_functions(const ElfFile &file, uint32_t section_type);

// From the unwind tables, which stripping leaves in place.
SymbolTable function_bounds(const ElfFile &file);

// The running kernel's own code, without modules, which may have moved since a recording was made.
// Empty if this user may not see addresses.
SymbolTable kernel_functions();

std::string demangled(const std::string &name);

}  // namespace tare::cli::profile
