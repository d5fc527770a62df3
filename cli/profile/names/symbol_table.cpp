#include "profile/names/symbol_table.h"

#include <cxxabi.h>
#include <dwarf.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <optional>
#include <tuple>
#include <utility>

#include "profile/names/elf_file.h"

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

void sort_by_start(std::vector<Symbol> &symbols) {
  const auto lower = [](const Symbol &a, const Symbol &b) { return a.start < b.start; };
  if (!std::is_sorted(symbols.begin(), symbols.end(), lower))
    std::sort(symbols.begin(), symbols.end(), lower);
}

std::optional<int32_t> word_at(std::string_view bytes, uint64_t offset) {
  int32_t word = 0;
  if (offset > bytes.size() || bytes.size() - offset < sizeof word) return std::nullopt;
  std::memcpy(&word, bytes.data() + offset, sizeof word);
  return word;
}

std::optional<GElf_Phdr> unwind_index(const ElfFile &file) {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(file.elf(), i, &segment); i++) {
    if (segment.p_type == PT_GNU_EH_FRAME) return segment;
  }
  return std::nullopt;
}

}  // namespace

SymbolTable::SymbolTable(std::vector<Symbol> symbols) {
  sort_by_start(symbols);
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

void add_if_function(const GElf_Sym &symbol, const char *name, std::vector<Symbol> &symbols) {
  const int type = GELF_ST_TYPE(symbol.st_info);
  if (type != STT_FUNC && type != STT_GNU_IFUNC) return;
  if (!name || !*name || symbol.st_shndx == SHN_UNDEF) return;
  symbols.push_back({symbol.st_value, symbol.st_value + symbol.st_size, name,
                     GELF_ST_BIND(symbol.st_info) == STB_LOCAL});
}

std::vector<Symbol> named_functions(const ElfFile &file, uint32_t section_type) {
  std::vector<Symbol> symbols;
  for (const Section &section : file.sections()) {
    if (section.header.sh_type != section_type) continue;
    Elf_Data *data = elf_getdata(section.handle, nullptr);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
      add_if_function(symbol, elf_strptr(file.elf(), section.header.sh_link, symbol.st_name),
                      symbols);
  }
  return symbols;
}

std::vector<Symbol> call_stubs(const ElfFile &file) {
  std::vector<Symbol> symbols;
  for (const auto &[name, header, handle] : file.sections()) {
    if (header.sh_flags & SHF_EXECINSTR && (name.substr(0, 4) == ".plt" || name == ".iplt"))
      symbols.push_back({header.sh_addr, header.sh_addr + header.sh_size, std::string(name), true});
  }
  return symbols;
}

// .eh_frame_hdr is four encoding bytes, a pointer, a count, and a pair of offsets for each
// function: to its code and to its entry in .eh_frame. An entry's third and fourth words are its
// code's place and size. Only the encodings that linkers use are read, and the two places must
// agree.
SymbolTable function_bounds(const ElfFile &file) {
  constexpr char usual_header[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                   DW_EH_PE_datarel | DW_EH_PE_sdata4};
  const std::string_view bytes = file.bytes();
  const std::optional<GElf_Phdr> index = unwind_index(file);
  if (!index) return {};
  const std::optional<int32_t> count = word_at(bytes, index->p_offset + 8);
  if (index->p_offset > bytes.size() || !count ||
      bytes.substr(index->p_offset, 4) != std::string_view(usual_header, 4)) {
    return {};
  }
  std::vector<Symbol> symbols;
  for (int64_t i = 0; i < *count; i++) {
    const auto code = word_at(bytes, index->p_offset + 12 + 8 * i);
    const auto entry = word_at(bytes, index->p_offset + 16 + 8 * i);
    if (!code || !entry) break;
    const auto place = word_at(bytes, index->p_offset + *entry + 8);
    const auto size = word_at(bytes, index->p_offset + *entry + 12);
    if (!place || !size || *size <= 0 || int64_t{*entry} + 8 + *place != *code) continue;
    const uint64_t start = index->p_vaddr + *code;
    symbols.push_back({start, start + *size, "", true});
  }
  return SymbolTable(std::move(symbols));
}

SymbolTable kernel_functions() {
  std::ifstream list("/proc/kallsyms");
  std::vector<Symbol> symbols;
  uint64_t text_end = 0;
  for (std::string line; std::getline(list, line);) {
    char *rest = nullptr;
    const uint64_t start = std::strtoull(line.c_str(), &rest, 16);
    if (start == 0 || std::strlen(rest) < 4 || line.back() == ']') continue;
    const char kind = rest[1];
    std::string name = rest + 3;
    if (name == "_etext") text_end = start;
    if (!std::strchr("TtWw", kind)) continue;
    symbols.push_back({start, 0, std::move(name), kind == 't'});
  }
  // The list gives no sizes, but it is complete: each function ends where the next begins.
  sort_by_start(symbols);
  while (!symbols.empty() && symbols.back().start >= text_end) symbols.pop_back();
  uint64_t end = text_end;
  for (size_t i = symbols.size(); i-- > 0;) {
    symbols[i].end = end;
    if (i > 0 && symbols[i - 1].start != symbols[i].start) end = symbols[i].start;
  }
  return SymbolTable(std::move(symbols));
}

std::string demangled(const std::string &name) {
  std::string plain = name.substr(0, name.find('@', 1));  // without a symbol version
  if (plain.compare(0, 2, "_Z") != 0) return plain;
  if (char *text = abi::__cxa_demangle(plain.c_str(), nullptr, nullptr, nullptr)) {
    plain = text;
    std::free(text);
  }
  return plain;
}

}  // namespace tare::cli::profile
