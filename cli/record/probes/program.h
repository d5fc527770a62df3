// The ELF file to be probed. Addresses are its own, as objdump shows them.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/names/file_functions.h"
#include "record/probes/instruction.h"
#include "record/probes/locate.h"

namespace tare::cli::probes {

using profile::Section;

struct Extent {
  uint64_t start, end;
  bool holds(uint64_t address) const { return address >= start && address < end; }
};

struct Function {
  std::string symbol;  // mangled, without a version
  Extent extent;
};

class Program {
 public:
  // Throws unless it is a 64-bit program or library for x86-64 or arm64.
  explicit Program(const LocatedFile &located);
  Program(const Program &) = delete;
  Program &operator=(const Program &) = delete;
  ~Program();

  const std::string &name() const { return name_; }
  int machine() const { return machine_; }
  bool is_go() const { return section(".go.buildinfo") || section(".gopclntab"); }
  bool is_stripped() const { return file_->is_stripped() && !debug_file_; }
  const Section *section(std::string_view name) const { return file_->section(name); }

  // From there to the end of what the file holds of that segment; empty if it holds nothing.
  std::string_view bytes_at(uint64_t address) const;
  std::optional<uint64_t> offset_of(uint64_t address) const;
  bool is_code(uint64_t address) const;
  // Nothing unless a whole instruction lies between the two.
  std::optional<Instruction> instruction_at(uint64_t address, uint64_t end) const;

  // Every symbol of a function, aliases included.
  const std::vector<Function> &functions() const { return functions_; }
  bool is_ifunc(uint64_t address) const;
  // Of the function that holds it, by a symbol or the unwind tables. Call stubs are none.
  std::optional<Extent> extent_at(uint64_t address) const;
  // Whether the unwind tables say that the stack is not as it was at the function's entry.
  bool has_frame_at(uint64_t address) const;

  std::string name_of(const Function &function) const;
  // "serve+0x1c", or the address.
  std::string place(uint64_t address) const;

 private:
  const GElf_Phdr *segment_at(uint64_t address) const;
  void read_functions();

  std::string name_;
  std::unique_ptr<profile::ElfFile> file_, debug_file_;
  std::string_view bytes_;
  int machine_ = 0;
  std::vector<Function> functions_;
  std::unique_ptr<profile::FileFunctions> by_address_;
  Dwarf_CFI *frames_ = nullptr;
};

}  // namespace tare::cli::probes
