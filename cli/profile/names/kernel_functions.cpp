#include "profile/names/kernel_functions.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>

namespace tare::cli::profile {
namespace {

// The list gives no sizes, but it is complete: each function ends where the next begins.
void add_up_to(uint64_t end, std::vector<Symbol> listed, std::vector<Symbol> &functions) {
  const auto lower = [](const Symbol &a, const Symbol &b) { return a.start < b.start; };
  if (!std::is_sorted(listed.begin(), listed.end(), lower))
    std::sort(listed.begin(), listed.end(), lower);
  while (!listed.empty() && listed.back().start >= end) listed.pop_back();
  for (size_t i = listed.size(); i-- > 0;) {
    listed[i].end = end;
    if (i > 0 && listed[i - 1].start != listed[i].start) end = listed[i].start;
  }
  std::move(listed.begin(), listed.end(), std::back_inserter(functions));
}

// BPF programs and trampolines are listed like modules, but with unlisted code between them.
void add_modules(std::map<std::string, std::vector<Symbol>> listed,
                 std::vector<Symbol> &functions) {
  constexpr uint64_t least_page_bytes = 4096;
  std::ifstream modules("/proc/modules");
  for (std::string line; std::getline(modules, line);) {
    std::string name;
    uint64_t size = 0, last = 0;
    std::istringstream(line) >> name >> size;
    const size_t address_at = line.find(" 0x");
    if (address_at == std::string::npos) continue;
    const uint64_t start = std::strtoull(line.c_str() + address_at, nullptr, 16);
    std::vector<Symbol> own;
    for (Symbol &symbol : listed['[' + name + ']']) {
      if (symbol.start - start >= size) continue;
      last = std::max(last, symbol.start);
      own.push_back(std::move(symbol));
    }
    // Only the page on which the last function starts is sure to be the module's.
    add_up_to((last | (least_page_bytes - 1)) + 1, std::move(own), functions);
  }
}

}  // namespace

SymbolTable kernel_functions(bool with_modules) {
  std::ifstream list("/proc/kallsyms");
  std::vector<Symbol> core, functions;
  std::map<std::string, std::vector<Symbol>> in_modules;
  uint64_t text_end = 0;
  for (std::string line; (with_modules || !text_end) && std::getline(list, line);) {
    char *rest = nullptr;
    const uint64_t start = std::strtoull(line.c_str(), &rest, 16);
    if (std::strlen(rest) < 4) continue;
    const char kind = rest[1], *name = rest + 3, *module = std::strchr(name, '\t');
    if (std::strcmp(name, "_etext") == 0) text_end = start;
    if (!std::strchr("TtWw", kind)) continue;
    if (start == 0) return {};
    (module ? in_modules[module + 1] : core)
        .push_back({start, 0, module ? std::string(name, module) : name, kind == 't'});
  }
  add_up_to(text_end, std::move(core), functions);
  if (with_modules) add_modules(std::move(in_modules), functions);
  return SymbolTable(std::move(functions));
}

}  // namespace tare::cli::profile
