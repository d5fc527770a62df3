#include "record/unwinding/call_frames.h"

#include <dwarf.h>
#include <malloc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <string_view>
#include <utility>

#include "profile/names/growth_limit.h"

namespace tare::cli::unwinding {
namespace {

constexpr uint64_t most_table_bytes = 64 << 20;
constexpr size_t most_operations = 32;
// A few bytes of damaged CFI can make libdw allocate and fill gigabytes.
constexpr uint64_t most_growth_bytes = 256 << 20;
// libdw's state has room up to the highest register that a table names.
constexpr size_t largest_frame_state = 64 << 10;

bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

bool fits_an_offset(Dwarf_Word number) {
  return static_cast<int64_t>(number) == static_cast<int32_t>(number);
}

// libdw gives even the plainest rule as an expression.
std::optional<int32_t> offset_from_cfa(const Dwarf_Op *ops, size_t count) {
  if (!count || count > 2 || ops[0].atom != DW_OP_call_frame_cfa) return std::nullopt;
  if (count == 1) return 0;
  if (ops[1].atom != DW_OP_plus_uconst || !fits_an_offset(ops[1].number)) return std::nullopt;
  return static_cast<int32_t>(ops[1].number);
}

void find_frame_record(Rule &rule) {
  std::optional<int64_t> fp_at, return_at;
  for (const Rule::Saved &saved : rule.saved) {
    if (saved.number == fp_register) fp_at = saved.offset;
    if (saved.number == link_register) return_at = saved.offset;
  }
  if (fp_at && return_at == *fp_at + int64_t{word_bytes} && rule.cfa.empty()) {
    rule.record_offset = static_cast<int32_t>(*fp_at);
    // On arm64 the CFA stays with the stack pointer, and only frame records are saved so.
    rule.keeps_frame_pointer =
        rule.base == fp_register ? rule.offset + *fp_at == 0 : has_link_register;
  }
  // A function that realigns the stack makes its record with a copy of the return address.
  for (const auto &[number, location] : rule.computed) {
    rule.keeps_frame_pointer |= number == fp_register && location.size() == 2 &&
                                location[1].atom == DW_OP_breg0 + fp_register &&
                                location[1].number == 0;
  }
}

Rule rule_from(Dwarf_Frame *frame) {
  Rule rule = Rule::of_kind(Rule::Kind::described);
  Dwarf_Op *ops = nullptr;
  size_t count = 0;
  const int return_register = dwarf_frame_info(frame, nullptr, nullptr, &rule.is_signal);
  if (return_register < 0 || return_register > pc_register ||
      dwarf_frame_cfa(frame, &ops, &count) != 0 || !count || count > most_operations)
    return Rule::of_kind(Rule::Kind::lost);
  rule.return_register = static_cast<uint8_t>(return_register);
  if (count == 1 && ops->atom == DW_OP_bregx && ops->number < register_count &&
      fits_an_offset(ops->number2)) {
    rule.base = static_cast<uint8_t>(ops->number);
    rule.offset = static_cast<int32_t>(ops->number2);
  } else {
    rule.cfa.assign(ops, ops + count);
  }

  for (uint8_t number = 0; number <= pc_register; number++) {
    std::array<Dwarf_Op, 3> room{};
    if (dwarf_frame_register(frame, number, room.data(), &ops, &count) != 0 ||
        count > most_operations)
      return Rule::of_kind(Rule::Kind::lost);
    const bool is_undefined = !count && ops;
    if (is_undefined && number == link_register && number == return_register)
      return Rule::of_kind(Rule::Kind::outermost);
    const bool is_cfa = count == 2 && offset_from_cfa(ops, 1) && ops[1].atom == DW_OP_stack_value;
    if (!count || (number == sp_register && is_cfa)) continue;
    if (const std::optional<int32_t> offset = offset_from_cfa(ops, count))
      rule.saved.push_back({number, *offset});
    else
      rule.computed.push_back({number, Expression(ops, ops + count)});
  }
  find_frame_record(rule);
  return rule;
}

// libelf allocates for each header as it opens a file, so their number is bounded first.
bool has_few_headers(int fd) {
  constexpr unsigned most_headers = 4096;
  Elf64_Ehdr header{};
  if (pread(fd, &header, sizeof header, 0) != sizeof header) return false;
  return header.e_phnum <= most_headers && header.e_shnum <= most_headers &&
         (header.e_shnum || !header.e_shoff) && header.e_ident[EI_CLASS] == ELFCLASS64;
}

}  // namespace

CallFrames::CallFrames(int fd) {
  struct stat status {};
  if (fstat(fd, &status) < 0 || !has_few_headers(fd)) return;
  const profile::GrowthLimit limit(most_growth_bytes);
  elf_version(EV_CURRENT);
  elf_ = elf_begin(fd, ELF_C_READ, nullptr);
  bool has_debug_frame = false;
  is_usable_ =
      read_segments() && survey_sections(static_cast<uint64_t>(status.st_size), has_debug_frame);
  if (is_usable_) {
    eh_frame_ = dwarf_getcfi_elf(elf_);
    if (has_debug_frame) dwarf_ = dwarf_begin_elf(elf_, DWARF_C_READ, nullptr);
    if (dwarf_) debug_frame_ = dwarf_getcfi(dwarf_);
    elf_cntl(elf_, ELF_C_FDDONE);
  } else {
    give_up();
  }
}

CallFrames::~CallFrames() {
  give_up();
}

void CallFrames::give_up() {
  if (eh_frame_) dwarf_cfi_end(std::exchange(eh_frame_, nullptr));
  dwarf_end(std::exchange(dwarf_, nullptr));
  elf_end(std::exchange(elf_, nullptr));
  debug_frame_ = nullptr;
  index_section_ = nullptr;
  segments_.clear();
  table_bytes_ = 0;
  is_usable_ = false;
}

bool CallFrames::read_segments() {
  GElf_Ehdr header;
  if (!gelf_getehdr(elf_, &header) || header.e_machine != elf_machine) return false;
  entry_ = header.e_entry;
  GElf_Phdr segment;
  for (int i = 0; i < header.e_phnum && gelf_getphdr(elf_, i, &segment); i++) {
    if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
      segments_.push_back({{segment.p_offset, segment.p_filesz}, segment.p_vaddr});
  }
  return true;
}

// Returns whether the tables are of a size that may be read.
bool CallFrames::survey_sections(uint64_t file_size, bool &has_debug_frame) {
  size_t names = 0;
  bool has_eh_frame = false;
  uint64_t debug_frame_bytes = 0;
  elf_getshdrstrndx(elf_, &names);
  for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf_, section));) {
    GElf_Shdr header;
    const char *text =
        gelf_getshdr(section, &header) ? elf_strptr(elf_, names, header.sh_name) : nullptr;
    if (!text) continue;
    const std::string_view name = text;
    is_go_ |= name == ".go.buildinfo" || name == ".gopclntab";
    has_eh_frame |= name == ".eh_frame";
    if (starts_with(name, ".plt") || name == ".iplt")
      stubs_.push_back({header.sh_addr, header.sh_size});
    if (name == ".eh_frame_hdr") index_section_ = section, index_address_ = header.sh_addr;
    if (starts_with(name, ".eh_frame")) {
      table_bytes_ += std::min(header.sh_size, most_table_bytes + 1);
    } else if (name == ".debug_frame" && header.sh_size <= most_table_bytes && !debug_frame_bytes) {
      GElf_Chdr packed;
      debug_frame_bytes = gelf_getchdr(section, &packed) ? packed.ch_size : header.sh_size;
    } else if (!(header.sh_flags & SHF_ALLOC) && header.sh_type != SHT_STRTAB) {
      // libdw would read and unpack all the debug information. This changes only libelf's copy.
      header.sh_type = SHT_NOBITS;
      gelf_update_shdr(section, &header);
    }
  }
  // Without the section libdw looks for the segment, and then reads the whole file.
  GElf_Phdr segment;
  for (int i = 0; !has_eh_frame && gelf_getphdr(elf_, i, &segment); i++) {
    if (segment.p_type == PT_GNU_EH_FRAME) table_bytes_ = file_size;
  }
  has_debug_frame = debug_frame_bytes && debug_frame_bytes <= most_table_bytes && !is_go_;
  if (table_bytes_ > most_table_bytes) return false;
  if (has_debug_frame) table_bytes_ += debug_frame_bytes;
  return true;
}

uint64_t CallFrames::bytes_held() const {
  constexpr uint64_t bytes_a_rule = 300;  // with what libdw keeps of its function
  return table_bytes_ + rules_.size() * bytes_a_rule;
}

std::optional<uint64_t> CallFrames::address_of(uint64_t offset) const {
  for (const Segment &segment : segments_) {
    if (segment.in_file.has(offset)) return segment.address + (offset - segment.in_file.start);
  }
  return std::nullopt;
}

Rule CallFrames::look_up(uint64_t address) {
  const profile::GrowthLimit limit(most_growth_bytes);
  for (Dwarf_CFI *table : {eh_frame_, debug_frame_}) {
    Dwarf_Frame *frame = nullptr;
    errno = 0;
    const bool is_found = table && dwarf_cfi_addrframe(table, address, &frame) == 0;
    const std::unique_ptr<Dwarf_Frame, void (*)(void *)> owner(is_found ? frame : nullptr, free);
    if (is_found ? malloc_usable_size(frame) > largest_frame_state : errno == ENOMEM) {
      give_up();
      return Rule::of_kind(Rule::Kind::lost);
    }
    if (is_found) return rule_from(frame);
  }
  // Not every linker describes its stubs, nor every loader its first instructions.
  constexpr uint64_t start_up_bytes = 64;
  for (const Extent &stubs : stubs_) {
    if (stubs.has(address)) return Rule::without_frame();
  }
  const bool is_start = entry_ && !is_go_ && Extent{entry_, start_up_bytes}.has(address);
  return Rule::of_kind(is_start ? Rule::Kind::outermost : Rule::Kind::unknown);
}

const Rule &CallFrames::rule_at(uint64_t offset) {
  const auto [found, is_new] = rules_.try_emplace(offset);
  if (is_new) {
    const std::optional<uint64_t> address = address_of(offset);
    found->second = address ? look_up(*address) : Rule::of_kind(Rule::Kind::lost);
  }
  return found->second;
}

// libdw does not give a function's bounds. .eh_frame_hdr has their starts, in order.
bool CallFrames::are_in_one_function(uint64_t first, uint64_t second) const {
  constexpr std::array<uint8_t, 4> usual_heading = {
      1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4, DW_EH_PE_datarel | DW_EH_PE_sdata4};
  constexpr size_t heading_bytes = 12;
  struct Entry {
    int32_t start, description;
  };
  const Elf_Data *index = index_section_ ? elf_rawdata(index_section_, nullptr) : nullptr;
  const std::optional<uint64_t> a = address_of(first), b = address_of(second);
  if (!a || !b || !index || !index->d_buf || index->d_size < heading_bytes ||
      std::memcmp(index->d_buf, usual_heading.data(), usual_heading.size()) != 0)
    return false;
  const auto *entries =
      reinterpret_cast<const Entry *>(static_cast<const char *>(index->d_buf) + heading_bytes);
  const auto entry_after = [&](uint64_t address) {
    return std::upper_bound(entries, entries + (index->d_size - heading_bytes) / sizeof(Entry),
                            static_cast<int64_t>(address - index_address_),
                            [](int64_t at, const Entry &entry) { return at < entry.start; });
  };
  return entry_after(*a) == entry_after(*b);
}

}  // namespace tare::cli::unwinding
