// An ELF file's call frame information (CFI), from .eh_frame and .debug_frame.
#pragma once

#include <gelf.h>

#include <optional>
#include <unordered_map>

#include "record/unwinding/rule.h"

namespace tare::cli::unwinding {

// It reads what it needs and never maps the file, which its owner may truncate at any time.
class CallFrames {
 public:
  // The descriptor is not used afterwards.
  explicit CallFrames(int fd);
  CallFrames(const CallFrames &) = delete;
  CallFrames &operator=(const CallFrames &) = delete;
  ~CallFrames();

  // Not so if it is for another machine, as a 32-bit file is, or if it is damaged or too large.
  bool is_usable() const { return is_usable_; }
  // Go keeps frame pointers, also where it changes stacks. Its CFI tells of neither.
  bool is_go() const { return is_go_; }
  uint64_t bytes_held() const;

  // These take offsets in the file.
  const Rule &rule_at(uint64_t offset);
  bool are_in_one_function(uint64_t first, uint64_t second) const;

 private:
  struct Extent {
    uint64_t start, size;
    bool has(uint64_t value) const { return value - start < size; }
  };
  struct Segment {
    Extent in_file;
    uint64_t address;
  };

  bool read_segments();
  bool survey_sections(uint64_t file_size, bool &has_debug_frame);
  std::optional<uint64_t> address_of(uint64_t offset) const;
  Rule look_up(uint64_t address);
  void give_up();

  Elf *elf_ = nullptr;
  Dwarf *dwarf_ = nullptr;
  Dwarf_CFI *eh_frame_ = nullptr, *debug_frame_ = nullptr;
  Elf_Scn *index_section_ = nullptr;
  uint64_t index_address_ = 0, entry_ = 0, table_bytes_ = 0;
  std::vector<Segment> segments_;
  std::vector<Extent> stubs_;
  bool is_usable_ = false, is_go_ = false;
  std::unordered_map<uint64_t, Rule> rules_;
};

}  // namespace tare::cli::unwinding
