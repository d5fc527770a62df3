#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "profile/elf_file.h"
#include "profile/source_lines.h"
#include "profile/symbol_table.h"

namespace tare::cli::profile {

// What a recording knows about a piece of code.
struct Identity {
  enum class Kind : uint8_t { file, vdso, kernel, no_file };

  Kind kind = Kind::no_file;
  std::string path;
  std::string build_id;  // in hexadecimal
  uint64_t size = 0;
  uint64_t mtime_ns = 0;
  bool same_kernel = false;  // whether the running kernel's vDSO or addresses are the recorded ones
};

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
