#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "profile/load/identity.h"
#include "profile/names/elf_file.h"
#include "profile/names/source_lines.h"
#include "profile/names/symbol_table.h"

namespace tare::cli::profile {

// A program, a library, the vDSO or the kernel. It gives names and lines only if what is here now
// is provably what was recorded. Nothing is read until it is needed.
class Binary {
 public:
  explicit Binary(Identity identity) : identity_(std::move(identity)) {}

  const Identity &identity() const { return identity_; }
  std::string short_name() const;

  // Why the recorded code cannot be had, as the end of a sentence; empty if it can.
  const std::string &problem();

  // The address in the binary's own numbering, as addr2line takes it, or failing that `offset`.
  uint64_t address_of(uint64_t offset);
  const Symbol *function_at(uint64_t address);
  std::optional<SourceLine> line_at(uint64_t address);

  bool is_stripped();
  // From its first named function, whose name it has, to the end of its last.
  std::optional<Symbol> extent();

 private:
  void open();
  std::string open_file();
  std::string open_vdso();
  void read_symbols();

  Identity identity_;
  bool opened_ = false, has_read_symbols_ = false, stripped_ = false;
  std::string problem_;
  std::unique_ptr<ElfFile> file_, debug_file_;
  SymbolTable names_;
  std::optional<SymbolTable> bounds_;
  std::unique_ptr<SourceLines> lines_;
};

}  // namespace tare::cli::profile
