#include "profile/names/binary.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "profile/names/debug_search.h"
#include "profile/names/kernel_functions.h"

namespace tare::cli::profile {
namespace {

// A debug file has its program's addresses but not its offsets. They follow where the code is at
// the file's start, or where a recorded mapping has just the size of the only segment of code.
std::optional<uint64_t> shift_for(const ElfFile &debug_file, const StoredCode &stored) {
  const GElf_Phdr *first = nullptr, *code = nullptr;
  for (const GElf_Phdr &segment : debug_file.segments()) {
    if (segment.p_type != PT_LOAD) continue;
    if (!first) first = &segment;
    if (segment.p_flags & PF_X && std::exchange(code, &segment)) return std::nullopt;
  }
  if (!code) return std::nullopt;
  if (code == first && code->p_offset == 0) return code->p_vaddr;
  for (const auto &[offset, length] : stored.mapped_parts) {
    for (const uint64_t page : {4096, 16384, 65536}) {
      const uint64_t start = code->p_vaddr & -page;
      const uint64_t end = (code->p_vaddr + code->p_memsz + page - 1) & -page;
      if (offset % page == 0 && length == end - start) return start - offset;
    }
  }
  return std::nullopt;
}

}  // namespace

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
      if (!problem_.empty() && open_copy()) problem_.clear();
      break;
    case Identity::Kind::vdso:
      if (identity_.same_kernel) file_ = ElfFile::own_vdso();
      if (!file_)
        problem_ = "was recorded on another machine, before a restart or in a 32-bit program";
      break;
    case Identity::Kind::kernel:
      if (identity_.same_kernel) kernel_ = kernel_functions(false);
      if (!kernel_.empty()) break;
      problem_ = identity_.same_kernel
                     ? "hides its addresses from this user (see kernel.kptr_restrict)"
                     : "was recorded on another machine or before a restart";
      break;
    case Identity::Kind::stand_in:
      break;
    case Identity::Kind::no_file:
      problem_ = "is code without a file, such as a JIT compiler makes, that no perf-PID.map named";
  }
  if (!problem_.empty()) file_.reset();
}

std::string Binary::open_file() {
  if (access(identity_.path.c_str(), R_OK) != 0) {
    return std::string("cannot be read (") + std::strerror(errno) + ")";
  }
  if (!identity_.is_known()) return "could not be identified when it was recorded";
  file_ = ElfFile::open(found_at_ = identity_.path);
  if (!file_) return "is not an ELF file";
  return file_->is(identity_) ? "" : "has changed since it was recorded";
}

bool Binary::open_copy() {
  for (const std::string &path : places_of_copies(identity_)) {
    file_ = ElfFile::open(found_at_ = path);
    if (!file_ || !file_->is(identity_)) continue;
    const Section *text = file_->section(".text");
    if (!text || text->header.sh_type != SHT_NOBITS) return true;
    if ((shift_ = shift_for(*file_, stored_))) return true;
  }
  return false;
}

void Binary::read_file() {
  open();
  if (!file_ || functions_) return;
  Dwarf *dwarf = file_->dwarf();
  debug_file_ = file_->debug_file();
  if (debug_file_ && !file_->has_addresses_of(*debug_file_)) {
    // libdwfl cannot be made to let go of it.
    debug_file_.reset();
    dwarf = nullptr;
    file_ = ElfFile::open(found_at_);
    if (!file_ || !file_->is(identity_)) return file_.reset();
  }
  functions_.emplace(*file_, debug_file_.get());
  inlined_.emplace(lines_.emplace(dwarf, file_->code_start()));
}

bool Binary::is_stripped() {
  read_file();
  return file_ && file_->is_stripped() && (!debug_file_ || debug_file_->is_stripped());
}

std::optional<Symbol> Binary::extent() {
  open();
  if (kernel_.empty()) return std::nullopt;
  Symbol whole = kernel_.all().front();
  whole.end = kernel_.all().back().end;
  return whole;
}

std::optional<uint64_t> Binary::address_in_file(uint64_t offset) {
  if (identity_.kind == Identity::Kind::kernel) return std::nullopt;
  read_file();
  if (!file_) return std::nullopt;
  return shift_ ? offset + *shift_ : file_->address_of(offset);
}

uint64_t Binary::address_of(uint64_t offset) {
  return address_in_file(offset).value_or(offset);
}

const Symbol *Binary::kept_function_at(uint64_t offset) {
  if (!std::exchange(has_read_kept_, true)) {
    std::vector<Symbol> names, bounds;
    for (const auto &[start, length, name] : stored_.functions) {
      const bool is_address = name.compare(0, 3, "+0x") == 0;
      (is_address ? bounds : names).push_back({start, start + length, name, false});
      if (!is_address) continue;
      const uint64_t address = std::strtoull(name.c_str(), nullptr, 16);
      kept_unnamed_[start] = {address, address + length, "", true};
    }
    kept_names_ = SymbolTable(std::move(names));
    kept_bounds_ = SymbolTable(std::move(bounds));
  }
  if (const Symbol *named = kept_names_.find(offset)) return named;
  const Symbol *bounds = kept_bounds_.find(offset);
  return bounds ? &kept_unnamed_[bounds->start] : nullptr;
}

const Symbol *Binary::function_at(uint64_t offset) {
  const Symbol *kept = kept_function_at(offset);
  if (identity_.kind == Identity::Kind::kernel) {
    if (!kept) open();  // the kernel is slow to list its functions
    return kept ? kept : kernel_.find(offset);
  }
  // Either may have had a debug file that the other lacks.
  const std::optional<uint64_t> address = address_in_file(offset);
  const Symbol *own = address ? functions_->at(*address) : nullptr;
  return own && (!own->name.empty() || !kept || kept->name.empty()) ? own : kept;
}

std::vector<const char *> Binary::inlined_at(uint64_t offset) {
  const std::optional<uint64_t> address = address_in_file(offset);
  return address ? inlined_->names_at(*address) : std::vector<const char *>();
}

std::optional<SourceLine> Binary::line_at(uint64_t offset, size_t depth) {
  const std::optional<uint64_t> address = address_in_file(offset);
  if (!address) return std::nullopt;
  return depth == 0 ? lines_->find(*address) : inlined_->call_site(*address, depth - 1);
}

}  // namespace tare::cli::profile
