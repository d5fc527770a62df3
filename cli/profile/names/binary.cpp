#include "profile/names/binary.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "profile/names/packed_symbols.h"

namespace tare::cli::profile {

std::string Binary::short_name() const {
  const std::string &path = identity_.path;
  return identity_.kind == Identity::Kind::file ? path.substr(path.rfind('/') + 1) : path;
}

const std::string &Binary::problem() {
  open();
  return problem_;
}

void Binary::open() {
  if (std::exchange(opened_, true)) return;
  switch (identity_.kind) {
    case Identity::Kind::file:
      problem_ = open_file();
      break;
    case Identity::Kind::vdso:
      problem_ = open_vdso();
      break;
    case Identity::Kind::kernel:
      if (identity_.same_kernel) names_ = kernel_functions();
      if (!names_.empty()) break;
      problem_ = identity_.same_kernel
                     ? "hides its addresses from this user (see kernel.kptr_restrict)"
                     : "was recorded on another machine or before a restart";
      break;
    case Identity::Kind::stand_in:
      break;
    case Identity::Kind::no_file:
      problem_ = "is code without a file, such as a JIT compiler makes";
  }
  if (!problem_.empty()) file_.reset();
}

std::string Binary::open_file() {
  if (access(identity_.path.c_str(), R_OK) != 0) {
    return std::string("cannot be read (") + std::strerror(errno) + ")";
  }
  if (identity_.build_id.empty() && identity_.size == 0) {
    return "could not be identified when it was recorded";
  }
  file_ = ElfFile::open(identity_.path);
  if (!file_) return "is not an ELF file";
  struct stat status {};
  const bool same =
      identity_.build_id.empty()
          ? fstat(file_->descriptor(), &status) == 0 &&
                static_cast<uint64_t>(status.st_size) == identity_.size &&
                status.st_mtim.tv_sec * UINT64_C(1'000'000'000) + status.st_mtim.tv_nsec ==
                    identity_.mtime_ns
          : file_->build_id() == identity_.build_id;
  return same ? "" : "has changed since it was recorded";
}

// Every process of one kernel and word size gets the same image, so this process's will do.
std::string Binary::open_vdso() {
  const auto *header = reinterpret_cast<const ElfW(Ehdr) *>(getauxval(AT_SYSINFO_EHDR));
  if (identity_.same_kernel && header) {
    const size_t size = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
    file_ = ElfFile::from_image(std::string(reinterpret_cast<const char *>(header), size));
  }
  return file_ ? "" : "was recorded on another machine, before a restart or in a 32-bit program";
}

void Binary::read_symbols() {
  open();
  if (!file_ || std::exchange(has_read_symbols_, true)) return;
  debug_file_ = file_->debug_file(identity_.path);
  // The debug file's first: stripping may have left some of the file's own.
  std::vector<Symbol> symbols;
  if (debug_file_) symbols = named_functions(*debug_file_, SHT_SYMTAB);
  if (symbols.empty()) symbols = named_functions(*file_, SHT_SYMTAB);
  if (symbols.empty()) symbols = packed_functions(*file_);
  stripped_ = symbols.empty();
  for (const std::vector<Symbol> &more : {named_functions(*file_, SHT_DYNSYM), call_stubs(*file_)})
    symbols.insert(symbols.end(), more.begin(), more.end());
  names_ = SymbolTable(std::move(symbols));
}

bool Binary::is_stripped() {
  read_symbols();
  return stripped_;
}

std::optional<Symbol> Binary::extent() {
  read_symbols();
  if (names_.empty()) return std::nullopt;
  Symbol whole = names_.all().front();
  whole.end = names_.all().back().end;
  return whole;
}

uint64_t Binary::address_of(uint64_t offset) {
  if (identity_.kind == Identity::Kind::kernel) return offset;
  open();
  GElf_Phdr segment;
  for (int i = 0; file_ && gelf_getphdr(file_->elf(), i, &segment); i++) {
    if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
      return offset - segment.p_offset + segment.p_vaddr;
    }
  }
  return offset;
}

const Symbol *Binary::function_at(uint64_t address) {
  read_symbols();
  if (const Symbol *named = names_.find(address)) return named;
  if (!file_) return nullptr;
  if (!bounds_) bounds_ = function_bounds(*file_);
  const Symbol *unnamed = bounds_->find(address);
  const Symbol *first = unnamed ? names_.starting_at(unnamed->start) : nullptr;
  // Assembly code often states no size.
  return first && first->end == first->start ? first : unnamed;
}

std::optional<SourceLine> Binary::line_at(uint64_t address) {
  read_symbols();
  if (!file_) return std::nullopt;
  if (!lines_) {
    lines_ = std::make_unique<SourceLines>(*file_);
    if (lines_->empty() && debug_file_) lines_ = std::make_unique<SourceLines>(*debug_file_);
  }
  return lines_->find(address);
}

}  // namespace tare::cli::profile
