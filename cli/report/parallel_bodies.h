// The functions that compilers make of OpenMP's parallel regions, and where those are in the
// source.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "profile/names/elf_file.h"
#include "profile/names/source_lines.h"

namespace tare::cli::report {

class ParallelBodies {
 public:
  // Finds the file, or a copy of the same build.
  explicit ParallelBodies(const profile::Identity &identity);

  bool were_found() const { return file_ != nullptr; }
  // Such as "solve cg.c:12". Empty if nothing is known. `function` is used unless it is empty.
  std::string name_at(uint64_t address, std::string function);

 private:
  std::string line_at(uint64_t address);

  std::string file_name_;
  bool is_library_ = true;
  std::unique_ptr<profile::ElfFile> file_;
  std::optional<profile::SourceLines> lines_;
  std::map<uint64_t, std::string> symbols_;
  std::map<std::string, std::vector<uint64_t>> bodies_by_line_;
};

}  // namespace tare::cli::report
