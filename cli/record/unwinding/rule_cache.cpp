#include "record/unwinding/rule_cache.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "profile/names/elf_file.h"
#include "record/mapped_file.h"
#include "record/unwinding/instructions.h"

namespace tare::cli::unwinding {
namespace {

constexpr uint64_t most_bytes_held = 256 << 20;
constexpr size_t most_files = 1024, most_descriptors = 8, most_generated_rules = 65536;
// Generated code can be replaced without a record of that.
constexpr uint64_t generated_shelf_life_ns = 10'000'000'000;

Descriptor open_file_of(int32_t pid, const Mapping &mapping) {
  return mapping.path == "[vdso]" ? profile::copy_of_vdso()
                                  : sampling::open_mapped_file(mapping.as_record(pid));
}

// Empty if the file that was mapped could not be told from another. Stripping keeps a build id, so
// a stripped copy's tables serve for the original too.
std::string identity_of(const Mapping &mapping) {
  if (!mapping.build_id.empty()) return mapping.build_id;
  if (mapping.path == "[vdso]") return mapping.path;
  if (!mapping.file_size) return "";
  return fmt::format("{} {} {}", mapping.file_size, mapping.file_mtime_ns, mapping.path);
}

Descriptor open_code_of(const Site &site) {
  if (site.file) return open_file_of(site.pid, *site.mapping);
  return Descriptor(open(fmt::format("/proc/{}/mem", site.pid).c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace

std::shared_ptr<KnownFile> RuleCache::find_file(int32_t pid, const Mapping &mapping) {
  const std::string identity = identity_of(mapping);
  if (identity.empty()) return nullptr;
  if (const auto found = files_.find(identity); found != files_.end()) return found->second;
  const Descriptor opened = open_file_of(pid, mapping);
  if (!opened) return nullptr;
  next_weighing_ = 0;
  return files_[identity] = std::make_shared<KnownFile>(opened.get());
}

Site RuleCache::site(int32_t pid, Mapping *mapping, uint64_t address) {
  if (!mapping) return {};
  std::shared_ptr<KnownFile> file = mapping->file.lock();
  if (!file && mapping->failed_for != pid) {
    mapping->file = file = find_file(pid, *mapping);
    if (!file) mapping->failed_for = pid;
  }
  if (file) file->last_use = ++uses_;
  if (file ? file->frames.is_usable() : mapping->may_be_generated)
    return {pid, address, mapping, file.get()};
  if (unusable_file_.empty() && mapping->path[0] == '/') unusable_file_ = mapping->path;
  return {};
}

const Rule &RuleCache::described(const Site &site, bool is_return_address) {
  static const Rule unknown, lost = Rule::of_kind(Rule::Kind::lost);
  if (!site.mapping) return lost;
  return site.file ? site.file->frames.rule_at(site.offset() - is_return_address) : unknown;
}

int RuleCache::code_of(const Site &site) {
  for (const Opened &opened : opened_) {
    if (opened.file == site.file && opened.pid == site.pid) return opened.code.get();
  }
  if (opened_.size() == most_descriptors) opened_.erase(opened_.begin());
  return opened_.emplace_back(Opened{site.file, site.pid, open_code_of(site)}).code.get();
}

const Rule &RuleCache::read(const Site &site, int most_instructions) {
  InferredRule &reading =
      site.file ? site.file->readings[site.offset()] : generated_[{site.pid, site.address}];
  if (reading.rule.kind != Rule::Kind::unknown || reading.instructions >= most_instructions)
    return reading.rule;
  const int fd = code_of(site);
  if (fd < 0) return reading.rule;
  CodeWindow code(fd);
  const uint64_t position = site.file ? site.offset() : site.address;
  reading = {rule_by_instructions(code, position, most_instructions), most_instructions};
  return reading.rule;
}

// The least recently used go first.
void RuleCache::forget_files() {
  const auto bytes_of = [](const KnownFile &file) {
    return file.frames.bytes_held() + file.readings.size() * 2 * sizeof(InferredRule);
  };
  uint64_t bytes = 0;
  for (const auto &[identity, file] : files_) bytes += bytes_of(*file);
  while (bytes > most_bytes_held || files_.size() > most_files) {
    const auto oldest = std::min_element(files_.begin(), files_.end(), [](auto &a, auto &b) {
      return a.second->last_use < b.second->last_use;
    });
    bytes -= bytes_of(*oldest->second);
    files_.erase(oldest);
    close_descriptors();
  }
}

void RuleCache::tidy(uint64_t time) {
  constexpr uint64_t uses_between_weighings = 16384;
  if (time > generated_since_ + generated_shelf_life_ns ||
      generated_.size() > most_generated_rules) {
    generated_.clear();
    generated_since_ = time;
  }
  if (uses_ < next_weighing_) return;
  forget_files();
  next_weighing_ = uses_ + uses_between_weighings;
}

}  // namespace tare::cli::unwinding
