#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tare::cli::profile {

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
  // Those that start inside `outer`, or where it does.
  std::vector<Symbol> within(const Symbol &outer) const;
  const std::vector<Symbol> &all() const { return symbols_; }
  bool empty() const { return symbols_.empty(); }

 private:
  size_t count_up_to(uint64_t address) const;

  std::vector<Symbol> symbols_;
  std::vector<uint64_t> reach_;  // by symbol: the highest end of it and those before it
};

}  // namespace tare::cli::profile
