#include "profile/names/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>
#include <new>

#include "profile/names/debug_search.h"
#include "profile/names/growth_limit.h"

namespace tare::cli::profile {
namespace {

std::vector<Section> sections_of(Elf *elf) {
  std::vector<Section> sections;
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  for (Elf_Scn *handle = nullptr; (handle = elf_nextscn(elf, handle));) {
    GElf_Shdr header;
    if (!gelf_getshdr(handle, &header)) break;
    const char *name = elf_strptr(elf, names, header.sh_name);
    sections.push_back({name ? name : "", header, handle});
  }
  return sections;
}

void add_if_function(const GElf_Sym &symbol, const char *name, std::vector<Symbol> &symbols) {
  if (!name || !*name || symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS) return;
  const int type = GELF_ST_TYPE(symbol.st_info);
  // Assembly code may state no type. Arm's `$x` and the like only mark where code begins.
  const bool is_label = type == STT_NOTYPE && *name != '$' && *name != '.';
  if (type != STT_FUNC && type != STT_GNU_IFUNC && !is_label) return;
  symbols.push_back({symbol.st_value, symbol.st_value + symbol.st_size, name,
                     GELF_ST_BIND(symbol.st_info) == STB_LOCAL || is_label});
}

// libdwfl lists symbols too, but does not check that their names end inside the table of strings.
void add_functions_of(Elf *elf, std::vector<Symbol> &symbols) {
  for (const Section &section : sections_of(elf)) {
    if (section.header.sh_type != SHT_SYMTAB && section.header.sh_type != SHT_DYNSYM) continue;
    Elf_Data *data = elf_getdata(section.handle, nullptr);
    GElf_Sym symbol;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++)
      add_if_function(symbol, elf_strptr(elf, section.header.sh_link, symbol.st_name), symbols);
  }
}

// What libdwfl has unpacked from .gnu_debugdata, or null.
Elf *packed_table_of(Dwfl_Module *module, const Elf *own) {
  for (int i = 1, count = dwfl_module_getsymtab(module); i < count; i++) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    Elf *source = nullptr;
    dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, &source, nullptr);
    if (source && source != own) return source;
  }
  return nullptr;
}

// Nor does libdw check that.
bool has_endless_string(Dwarf *dwarf) {
  for (const Section &section : sections_of(dwarf_getelf(dwarf))) {
    if (section.name.find("debug_") == std::string_view::npos ||
        section.name.find("_str") != section.name.size() - 4) {
      continue;
    }
    const Elf_Data *data = elf_getdata(section.handle, nullptr);
    if (data && data->d_buf && data->d_size > 0 &&
        static_cast<const char *>(data->d_buf)[data->d_size - 1] != '\0') {
      return true;
    }
  }
  return false;
}

}  // namespace

Descriptor open_regular_file(const std::string &path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return Descriptor();
  return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

std::unique_ptr<ElfFile> ElfFile::open(const std::string &path) {
  return begin(open_regular_file(path), ELF_C_READ_MMAP, path);
}

std::unique_ptr<ElfFile> ElfFile::read(const Descriptor &file) {
  return begin(Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, 0)), ELF_C_READ, "");
}

Descriptor copy_of_vdso() {
  const auto *header = reinterpret_cast<const ElfW(Ehdr) *>(getauxval(AT_SYSINFO_EHDR));
  if (!header) return Descriptor();
  Descriptor copy(memfd_create("vdso", MFD_CLOEXEC));
  const size_t size = header->e_shoff + size_t{header->e_shnum} * header->e_shentsize;
  const bool is_whole = write(copy.get(), header, size) == static_cast<ssize_t>(size);
  return is_whole ? std::move(copy) : Descriptor();
}

std::unique_ptr<ElfFile> ElfFile::begin(Descriptor file, Elf_Cmd reading, const std::string &path) {
  if (!file) return nullptr;
  std::unique_ptr<ElfFile> made(new ElfFile);
  made->descriptor_ = std::move(file);
  made->path_ = path;
  elf_version(EV_CURRENT);
  try {
    const GrowthLimit limit(most_bytes);
    made->elf_ = elf_begin(made->descriptor(), reading, nullptr);
    GElf_Ehdr header;
    if (!gelf_getehdr(made->elf_, &header) || (header.e_type != ET_EXEC && header.e_type != ET_DYN))
      return nullptr;
    made->read_headers();
  } catch (const std::bad_alloc &) {
    return nullptr;
  }
  return made->report_module() ? std::move(made) : nullptr;
}

void ElfFile::read_headers() {
  constexpr ssize_t most_id_bytes = 64;
  sections_ = sections_of(elf_);
  GElf_Phdr segment;
  for (int i = 0; i < PN_XNUM && gelf_getphdr(elf_, i, &segment); i++) segments_.push_back(segment);

  const void *id = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf_, &id);
  for (ssize_t i = 0; size <= most_id_bytes && i < size; i++) {
    const uint8_t byte = static_cast<const uint8_t *>(id)[i];
    for (const int digit : {byte >> 4, byte & 15}) build_id_ += "0123456789abcdef"[digit];
  }
  GElf_Word checksum = 0;
  const char *link = dwelf_elf_gnu_debuglink(elf_, &checksum);
  if (link && !std::strchr(link, '/')) debug_link_ = link;
}

// libdwfl is handed the open file, as it would map one that it opened itself, and unpack any.
bool ElfFile::report_module() {
  static const Dwfl_Callbacks callbacks{
      [](Dwfl_Module *, void **self, const char *, Dwarf_Addr, char **, Elf **elf) {
        const ElfFile &file = *static_cast<ElfFile *>(*self);
        *elf = elf_begin(file.descriptor(), file.path_.empty() ? ELF_C_READ : ELF_C_READ_MMAP,
                         file.elf_);  // a second reference to the same
        return -1;
      },
      [](Dwfl_Module *module, void **self, const char *, Dwarf_Addr, const char *beside,
         const char *link, GElf_Word checksum, char **found) {
        ElfFile &file = *static_cast<ElfFile *>(*self);
        if (!file.may_search_) return -1;
        const DebugLink wanted{beside ? beside : file.path_, link, checksum};
        file.leads_to_special_file_ |= leads_to_special_file(wanted);
        return file.leads_to_special_file_ ? -1 : find_debug_file(module, wanted, found);
      },
      nullptr, debug_search_path()};
  session_ = dwfl_begin(&callbacks);
  module_ = session_ ? dwfl_report_module(session_, "", 0, UINT64_MAX) : nullptr;
  void **self = nullptr;
  if (!module_) return false;
  dwfl_module_info(module_, &self, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  *self = this;
  return dwfl_report_end(session_, nullptr, nullptr) == 0;
}

ElfFile::~ElfFile() {
  dwfl_end(session_);
  elf_end(elf_);
}

bool ElfFile::is(const Identity &identity) const {
  if (!identity.build_id.empty()) return build_id_ == identity.build_id;
  struct stat status {};
  return fstat(descriptor(), &status) == 0 &&
         static_cast<uint64_t>(status.st_size) == identity.size &&
         status.st_mtim.tv_sec * UINT64_C(1'000'000'000) + status.st_mtim.tv_nsec ==
             identity.mtime_ns;
}

const Section *ElfFile::section(std::string_view name) const {
  for (const Section &each : sections_)
    if (each.name == name) return &each;
  return nullptr;
}

uint64_t ElfFile::code_start() const {
  uint64_t lowest = 0;
  for (const Section &each : sections_) {
    if (each.header.sh_flags & SHF_EXECINSTR && (!lowest || each.header.sh_addr < lowest))
      lowest = each.header.sh_addr;
  }
  return lowest;
}

std::optional<uint64_t> ElfFile::address_of(uint64_t offset) const {
  for (const GElf_Phdr &segment : segments_) {
    if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
      return offset - segment.p_offset + segment.p_vaddr;
  }
  return std::nullopt;
}

bool ElfFile::has_addresses_of(const ElfFile &other) const {
  const Section *own = section(".text"), *others = other.section(".text");
  return !own || (others && own->header.sh_addr == others->header.sh_addr);
}

std::vector<Symbol> ElfFile::functions() const try {
  const GrowthLimit limit(most_bytes);
  std::vector<Symbol> symbols;
  add_functions_of(elf_, symbols);
  if (section(".gnu_debugdata")) add_functions_of(packed_table_of(module_, elf_), symbols);
  return symbols;
} catch (const std::bad_alloc &) {
  return {};
}

Dwarf *ElfFile::dwarf() {
  if (path_.empty()) return nullptr;
  Dwarf_Addr bias = 0;
  may_search_ = true;
  Dwarf *found = dwfl_module_getdwarf(module_, &bias);
  may_search_ = false;
  // libdw would open a supplementary file by itself.
  if (!found || leads_to_special_file_) return nullptr;
  return has_endless_string(found) || has_endless_string(dwarf_getalt(found)) ? nullptr : found;
}

std::unique_ptr<ElfFile> ElfFile::debug_file() const {
  const char *path = nullptr;
  dwfl_module_info(module_, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, &path);
  return path ? open(path) : nullptr;
}

}  // namespace tare::cli::profile
