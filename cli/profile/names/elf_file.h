#pragma once

#include <gelf.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "support/descriptor.h"

namespace tare::cli::profile {

struct Section {
  std::string_view name;
  GElf_Shdr header;
  Elf_Scn *handle;
};

// An ELF file on disk or in memory, open for reading.
class ElfFile {
 public:
  // Both give nothing for anything but an ELF file.
  static std::unique_ptr<ElfFile> open(const std::string &path);
  static std::unique_ptr<ElfFile> from_image(std::string image);

  ElfFile() = default;
  ElfFile(const ElfFile &) = delete;
  ElfFile &operator=(const ElfFile &) = delete;
  ~ElfFile();

  Elf *elf() const { return elf_; }
  int descriptor() const { return descriptor_.get(); }
  std::string_view bytes() const;

  // In hexadecimal; empty if there is none.
  std::string build_id() const;
  std::vector<Section> sections() const;
  // The lowest address of any code, or 0 if the file does not say.
  uint64_t code_start() const;

  // The separate debug file of this file, which is at `path`. Only local folders are searched, and
  // a file is taken only if its build id or checksum shows that it belongs to this one.
  std::unique_ptr<ElfFile> debug_file(const std::string &path) const;

 private:
  Descriptor descriptor_;
  std::string image_;
  Elf *elf_ = nullptr;
};

}  // namespace tare::cli::profile
