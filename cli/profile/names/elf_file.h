#pragma once

#include <elfutils/libdwfl.h>
#include <gelf.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "profile/load/identity.h"
#include "profile/names/symbol_table.h"
#include "support/descriptor.h"

namespace tare::cli::profile {

struct Section {
  std::string_view name;
  GElf_Shdr header;
  Elf_Scn *handle;
};

// Empty for anything else, since to open a device or a pipe could block or have an effect.
Descriptor open_regular_file(const std::string &path);

// A file with this process's vDSO, or empty. All processes of one kernel and word size share it.
Descriptor copy_of_vdso();

// A program or a library, open for reading. It may be damaged in any way.
class ElfFile {
 public:
  // The memory that reading a file's headers, or its symbols, may take.
  static constexpr uint64_t most_bytes = 512 << 20;

  // These give nothing for any other kind of file. The first maps the file, which is quicker. The
  // second reads it, so that nobody can end this process by truncating it.
  static std::unique_ptr<ElfFile> open(const std::string &path);
  static std::unique_ptr<ElfFile> read(const Descriptor &file);
  static std::unique_ptr<ElfFile> own_vdso() { return read(copy_of_vdso()); }

  ElfFile(const ElfFile &) = delete;
  ElfFile &operator=(const ElfFile &) = delete;
  ~ElfFile();

  Elf *elf() const { return elf_; }
  int descriptor() const { return descriptor_.get(); }
  bool is(const Identity &identity) const;
  // In hexadecimal; empty if there is none.
  const std::string &build_id() const { return build_id_; }
  // The name of its debug file, or "".
  const std::string &debug_link() const { return debug_link_; }
  const std::vector<Section> &sections() const { return sections_; }
  const std::vector<GElf_Phdr> &segments() const { return segments_; }
  const Section *section(std::string_view name) const;
  // The lowest address of any code, or 0 if the file does not say.
  uint64_t code_start() const;
  // From an offset in the file to the address that symbols and addr2line give it.
  std::optional<uint64_t> address_of(uint64_t offset) const;
  // Prelinking moves a file's code, and leaves its build id and its debug file as they were.
  bool has_addresses_of(const ElfFile &other) const;

  // From its full table, the one that Fedora and its kin pack into .gnu_debugdata, and its exports.
  std::vector<Symbol> functions() const;
  bool is_stripped() const { return !section(".symtab") && !section(".gnu_debugdata"); }

  // Its DWARF, or that of the debug file which libdwfl finds for a file opened by path; or null.
  Dwarf *dwarf();
  // The debug file that dwarf() has found, or null.
  std::unique_ptr<ElfFile> debug_file() const;

 private:
  ElfFile() = default;
  static std::unique_ptr<ElfFile> begin(Descriptor file, Elf_Cmd reading, const std::string &path);
  void read_headers();
  bool report_module();

  Descriptor descriptor_;
  Elf *elf_ = nullptr;
  std::string path_, build_id_, debug_link_;
  std::vector<Section> sections_;
  std::vector<GElf_Phdr> segments_;
  Dwfl *session_ = nullptr;
  Dwfl_Module *module_ = nullptr;
  bool may_search_ = false, leads_to_special_file_ = false;
};

}  // namespace tare::cli::profile
