#include "profile/names/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <cstdlib>
#include <utility>
#include <vector>

#include "support/text.h"

namespace tare::cli::profile {
namespace {

// The checksum in .gnu_debuglink is CRC-32 as in IEEE 802.3.
uint32_t debuglink_checksum(std::string_view bytes) {
  std::array<uint32_t, 256> table{};
  for (uint32_t byte = 0; byte < table.size(); byte++) {
    uint32_t value = byte;
    for (int bit = 0; bit < 8; bit++) value = (value >> 1) ^ (value & 1 ? 0xedb88320 : 0);
    table[byte] = value;
  }
  uint32_t sum = UINT32_MAX;
  for (const char byte : bytes) sum = table[(sum ^ static_cast<uint8_t>(byte)) & 0xff] ^ (sum >> 8);
  return ~sum;
}

// Prelinking moves a file's code, and leaves its build id and its debug file as they were.
bool have_same_addresses(const ElfFile &a, const ElfFile &b) {
  const auto text_of = [](const ElfFile &file) -> uint64_t {
    for (const Section &section : file.sections())
      if (section.name == ".text") return section.header.sh_addr;
    return 0;
  };
  return !text_of(a) || text_of(a) == text_of(b);
}

std::vector<std::string> debug_folders() {
  std::vector<std::string> folders;
  if (const char *list = std::getenv("TARE_DEBUG_PATH")) {
    for (const std::string_view folder : split(list, ':')) {
      if (!folder.empty()) folders.emplace_back(folder);
    }
  }
  folders.emplace_back("/usr/lib/debug");
  return folders;
}

}  // namespace

std::unique_ptr<ElfFile> ElfFile::open(const std::string &path) {
  // A recording may name any path, and opening a device or a pipe has effects.
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return nullptr;
  auto file = std::make_unique<ElfFile>();
  file->descriptor_ = Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file->descriptor_) return nullptr;
  elf_version(EV_CURRENT);
  file->elf_ = elf_begin(file->descriptor(), ELF_C_READ_MMAP, nullptr);
  return elf_kind(file->elf_) == ELF_K_ELF ? std::move(file) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::from_image(std::string image) {
  auto file = std::make_unique<ElfFile>();
  file->image_ = std::move(image);
  elf_version(EV_CURRENT);
  file->elf_ = elf_memory(file->image_.data(), file->image_.size());
  return elf_kind(file->elf_) == ELF_K_ELF ? std::move(file) : nullptr;
}

ElfFile::~ElfFile() {
  elf_end(elf_);
}

std::string_view ElfFile::bytes() const {
  size_t size = 0;
  const char *start = elf_rawfile(elf_, &size);
  return start ? std::string_view(start, size) : std::string_view();
}

std::string ElfFile::build_id() const {
  const void *id = nullptr;
  const ssize_t size = dwelf_elf_gnu_build_id(elf_, &id);
  std::string hex;
  for (ssize_t i = 0; i < size; i++)
    hex += fmt::format("{:02x}", static_cast<const uint8_t *>(id)[i]);
  return hex;
}

std::vector<Section> ElfFile::sections() const {
  std::vector<Section> all;
  size_t names = 0;
  elf_getshdrstrndx(elf_, &names);
  for (Elf_Scn *handle = nullptr; (handle = elf_nextscn(elf_, handle));) {
    GElf_Shdr header;
    if (!gelf_getshdr(handle, &header)) continue;
    const char *name = elf_strptr(elf_, names, header.sh_name);
    all.push_back({name ? name : "", header, handle});
  }
  return all;
}

uint64_t ElfFile::code_start() const {
  uint64_t lowest = 0;
  for (const Section &section : sections()) {
    if (section.header.sh_flags & SHF_EXECINSTR && (!lowest || section.header.sh_addr < lowest))
      lowest = section.header.sh_addr;
  }
  return lowest;
}

std::unique_ptr<ElfFile> ElfFile::debug_file(const std::string &path) const {
  const std::string id = build_id();
  const std::vector<std::string> folders = debug_folders();
  if (!id.empty()) {
    for (const std::string &folder : folders) {
      auto file =
          open(fmt::format("{}/.build-id/{}/{}.debug", folder, id.substr(0, 2), id.substr(2)));
      if (file && file->build_id() == id && have_same_addresses(*this, *file)) return file;
    }
  }

  GElf_Word checksum = 0;
  const char *name = dwelf_elf_gnu_debuglink(elf_, &checksum);
  if (!name) return nullptr;
  const std::string beside = path.substr(0, path.rfind('/') + 1);
  std::vector<std::string> places = {beside, beside + ".debug/"};
  for (const std::string &folder : folders) {
    places.push_back(folder + beside);
    places.push_back(folder + "/");
  }
  for (const std::string &place : places) {
    auto file = place + name == path ? nullptr : open(place + name);
    if (!file || !have_same_addresses(*this, *file)) continue;
    if (id.empty() ? debuglink_checksum(file->bytes()) == checksum : file->build_id() == id) {
      return file;
    }
  }
  return nullptr;
}

}  // namespace tare::cli::profile
