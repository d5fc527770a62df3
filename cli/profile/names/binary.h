#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "profile/load/code.h"
#include "profile/names/elf_file.h"
#include "profile/names/file_functions.h"
#include "profile/names/inlined_calls.h"
#include "profile/names/source_lines.h"

namespace tare::cli::profile {

// A program, a library, the vDSO or the kernel. Its names are those that the recording has kept,
// and those of a file that is provably what was recorded. Nothing is read until it is needed.
class Binary {
 public:
  Binary(Identity identity, const StoredCode &stored)
      : identity_(std::move(identity)), stored_(stored) {}

  const Identity &identity() const { return identity_; }
  std::string short_name() const;

  // Why the recorded file cannot be read, as the end of a sentence. Empty if it can.
  const std::string &problem();

  // The address in the binary's own numbering, as addr2line takes it, or failing that `offset`.
  uint64_t address_of(uint64_t offset);
  // A function that has no name gets its start in the numbering of address_of().
  const Symbol *function_at(uint64_t offset);
  // The functions that are inlined there, innermost first.
  std::vector<const char *> inlined_at(uint64_t offset);
  // At depth 0, the instruction's own line. At depth N, the line that calls the Nth function of
  // inlined_at().
  std::optional<SourceLine> line_at(uint64_t offset, size_t depth);

  bool is_stripped();
  // The kernel's code: from its first function, whose name it has, to the end of its last.
  std::optional<Symbol> extent();

 private:
  void open();
  std::string open_file();
  bool open_copy();
  void read_file();
  std::optional<uint64_t> address_in_file(uint64_t offset);
  const Symbol *kept_function_at(uint64_t offset);

  Identity identity_;
  const StoredCode &stored_;
  bool opened_ = false, has_read_kept_ = false;
  std::string problem_, found_at_;
  std::unique_ptr<ElfFile> file_, debug_file_;
  std::optional<uint64_t> shift_;  // from an offset to an address, if file_ lacks the code
  std::optional<FileFunctions> functions_;
  std::optional<SourceLines> lines_;
  std::optional<InlinedCalls> inlined_;
  SymbolTable kernel_, kept_names_, kept_bounds_;
  std::map<uint64_t, Symbol> kept_unnamed_;  // by offset
};

}  // namespace tare::cli::profile
