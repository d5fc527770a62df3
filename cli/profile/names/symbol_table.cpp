#include "profile/names/symbol_table.h"

#include <algorithm>
#include <string_view>
#include <tuple>
#include <utility>

namespace tare::cli::profile {
namespace {

// Among aliases, the name that a programmer would call: write before __write, free before cfree.
bool is_better_alias(const Symbol &a, const Symbol &b) {
  const auto key = [](const Symbol &symbol) {
    const std::string_view name = std::string_view(symbol.name).substr(0, symbol.name.find('@'));
    return std::make_tuple(symbol.is_local, name.find_first_not_of('_'), name.size(), name);
  };
  return key(a) < key(b);
}

}  // namespace

SymbolTable::SymbolTable(std::vector<Symbol> symbols) {
  const auto lower = [](const Symbol &a, const Symbol &b) { return a.start < b.start; };
  if (!std::is_sorted(symbols.begin(), symbols.end(), lower))
    std::sort(symbols.begin(), symbols.end(), lower);
  symbols_.reserve(symbols.size());
  for (Symbol &symbol : symbols) {
    if (symbols_.empty() || symbols_.back().start != symbol.start) {
      symbols_.push_back(std::move(symbol));
      continue;
    }
    Symbol &kept = symbols_.back();  // one of another size is no alias, and the larger holds both
    if (symbol.end == kept.end ? is_better_alias(symbol, kept) : symbol.end > kept.end)
      kept = std::move(symbol);
  }
  for (const Symbol &symbol : symbols_)
    reach_.push_back(std::max(symbol.end, reach_.empty() ? 0 : reach_.back()));
}

size_t SymbolTable::count_up_to(uint64_t address) const {
  return std::partition_point(symbols_.begin(), symbols_.end(),
                              [&](const Symbol &s) { return s.start <= address; }) -
         symbols_.begin();
}

const Symbol *SymbolTable::find(uint64_t address) const {
  for (size_t i = count_up_to(address); i > 0 && address < reach_[i - 1]; i--)
    if (address < symbols_[i - 1].end) return &symbols_[i - 1];
  return nullptr;
}

const Symbol *SymbolTable::starting_at(uint64_t address) const {
  const size_t count = count_up_to(address);
  return count && symbols_[count - 1].start == address ? &symbols_[count - 1] : nullptr;
}

std::vector<Symbol> SymbolTable::within(const Symbol &outer) const {
  if (outer.end <= outer.start) return {};
  return {symbols_.begin() + (outer.start ? count_up_to(outer.start - 1) : 0),
          symbols_.begin() + count_up_to(outer.end - 1)};
}

}  // namespace tare::cli::profile
