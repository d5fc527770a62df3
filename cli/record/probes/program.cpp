#include "record/probes/program.h"

#include <dwarf.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "profile/names/demangle.h"
#include "support/errors.h"
#include "support/wording.h"

namespace tare::cli::probes {
namespace {

// By its path where that still leads to it, as its debug file may lie beside it.
std::unique_ptr<profile::ElfFile> open_elf(const LocatedFile &located) {
  std::unique_ptr<profile::ElfFile> file = profile::ElfFile::open(located.path);
  struct stat wanted {
  }, found{};
  const bool is_same = file && fstat(located.file.get(), &wanted) == 0 &&
                       fstat(file->descriptor(), &found) == 0 && wanted.st_dev == found.st_dev &&
                       wanted.st_ino == found.st_ino;
  return is_same ? std::move(file) : profile::ElfFile::open(path_through(located.file));
}

}  // namespace

Program::Program(const LocatedFile &located)
    : name_(in_quotes(located.path)), file_(open_elf(located)) {
  GElf_Ehdr header{};
  if (!file_ || !gelf_getehdr(file_->elf(), &header)) {
    throw Error(
        fmt::format("cannot probe {}: it is no program or library. For a script, name the program "
                    "that it runs.",
                    name_));
  }
  machine_ = header.e_machine;
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
      (machine_ != EM_X86_64 && machine_ != EM_AARCH64)) {
    throw Error(fmt::format("cannot probe {}: it is not 64-bit x86 or Arm code.", name_));
  }
  size_t size = 0;
  if (const char *start = elf_rawfile(file_->elf(), &size)) bytes_ = {start, size};
  if (std::none_of(file_->segments().begin(), file_->segments().end(),
                   [this](const GElf_Phdr &segment) { return is_code(segment.p_vaddr); })) {
    throw Error(fmt::format(
        "cannot probe {}: it has no code to run. Name the program or the library itself.", name_));
  }

  read_functions();
  frames_ = dwarf_getcfi_elf(file_->elf());
}

Program::~Program() {
  dwarf_cfi_end(frames_);
}

void Program::read_functions() {
  std::vector<profile::Symbol> symbols = file_->functions();
  if (!section(".symtab")) {
    file_->dwarf();
    debug_file_ = file_->debug_file();
    if (debug_file_ && !file_->has_addresses_of(*debug_file_)) debug_file_.reset();
  }
  if (debug_file_) {
    const std::vector<profile::Symbol> more = debug_file_->functions();
    symbols.insert(symbols.end(), more.begin(), more.end());
  }
  for (const profile::Symbol &symbol : symbols) {
    if (is_code(symbol.start))
      functions_.push_back(
          {symbol.name.substr(0, symbol.name.find('@')), {symbol.start, symbol.end}});
  }
  by_address_ = std::make_unique<profile::FileFunctions>(*file_, debug_file_.get());
}

bool Program::is_ifunc(uint64_t address) const {
  for (const profile::ElfFile *file : {file_.get(), debug_file_.get()}) {
    for (const char *name : {".symtab", ".dynsym"}) {
      const Section *table = file ? file->section(name) : nullptr;
      Elf_Data *data = table ? elf_getdata(table->handle, nullptr) : nullptr;
      GElf_Sym symbol;
      for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
        if (symbol.st_value == address && GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
          return true;
    }
  }
  return false;
}

const GElf_Phdr *Program::segment_at(uint64_t address) const {
  const size_t size = bytes_.size();
  for (const GElf_Phdr &segment : file_->segments()) {
    if (segment.p_type != PT_LOAD) continue;
    const uint64_t within = address - segment.p_vaddr;
    if (within < segment.p_filesz && segment.p_offset < size && within < size - segment.p_offset)
      return &segment;
  }
  return nullptr;
}

std::optional<uint64_t> Program::offset_of(uint64_t address) const {
  const GElf_Phdr *segment = segment_at(address);
  return segment ? std::optional(address - segment->p_vaddr + segment->p_offset) : std::nullopt;
}

std::string_view Program::bytes_at(uint64_t address) const {
  const GElf_Phdr *segment = segment_at(address);
  if (!segment) return {};
  return bytes_.substr(segment->p_offset, segment->p_filesz).substr(address - segment->p_vaddr);
}

bool Program::is_code(uint64_t address) const {
  const GElf_Phdr *segment = segment_at(address);
  return segment && segment->p_flags & PF_X;
}

std::optional<Instruction> Program::instruction_at(uint64_t address, uint64_t end) const {
  if (!is_code(address)) return std::nullopt;
  const std::string_view code = bytes_at(address).substr(0, end - address);
  return machine_ == EM_X86_64 ? decode_x86(code, address) : decode_arm64(code, address);
}

std::optional<Extent> Program::extent_at(uint64_t address) const {
  const profile::Symbol *found = by_address_->at(address);
  if (!found || section(found->name)) return std::nullopt;  // stubs have their section's name
  return Extent{found->start, found->end};
}

bool Program::has_frame_at(uint64_t address) const {
  Dwarf_Frame *found = nullptr;
  if (!frames_ || dwarf_cfi_addrframe(frames_, address, &found) != 0) return false;
  const std::unique_ptr<Dwarf_Frame, void (*)(void *)> frame(found, std::free);
  Dwarf_Op *rule = nullptr;
  size_t length = 0;
  if (dwarf_frame_cfa(found, &rule, &length) != 0 || length == 0) return false;
  // At an entry the frame's address is the stack pointer, plus a return address if a call pushes
  // one.
  const bool is_x86 = machine_ == EM_X86_64;
  const Dwarf_Word stack_pointer = is_x86 ? 7 : 31, pushed = is_x86 ? 8 : 0;
  return length != 1 || rule->atom != DW_OP_bregx || rule->number != stack_pointer ||
         rule->number2 != pushed;
}

std::string Program::name_of(const Function &function) const {
  return function.symbol.empty() ? fmt::format("{:#x}", function.extent.start)
                                 : profile::demangled(function.symbol);
}

std::string Program::place(uint64_t address) const {
  const profile::Symbol *found = by_address_->named().find(address);
  if (!found) return fmt::format("{:#x}", address);
  return fmt::format("{}+{:#x}", fitted(profile::demangled(found->name), 100),
                     address - found->start);
}

}  // namespace tare::cli::probes
