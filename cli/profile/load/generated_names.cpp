#include "profile/load/generated_names.h"

#include <algorithm>

namespace tare::cli::profile {

GeneratedNames::GeneratedNames(const std::string &path) {
  Recording recording(path);
  for (int type = TARE_RECORD_SAMPLE; type < TARE_RECORD_SYMBOL; type++)
    recording.skip(static_cast<tare_record_type>(type));
  while (const tare_record *record = recording.next()) {
    if (record->type != TARE_RECORD_SYMBOL) continue;
    const auto &symbol = as<tare_symbol>(*record);
    if (*symbol.path) continue;
    const std::string *name = *symbol.name ? &*names_.emplace(symbol.name).first : nullptr;
    changes_.push_back(
        {symbol.file_mtime_ns, record->pid, symbol.offset, {symbol.offset + symbol.length, name}});
  }
  // Where a name ends at the moment at which another begins, the second holds.
  std::stable_sort(changes_.begin(), changes_.end(), [](const Change &a, const Change &b) {
    return a.since != b.since ? a.since < b.since : !a.range.name && b.range.name;
  });
}

const std::string *GeneratedNames::at(int pid, uint64_t address, uint64_t time) {
  for (; applied_ < changes_.size() && changes_[applied_].since <= time; applied_++)
    spaces_[changes_[applied_].pid].put(changes_[applied_].start, changes_[applied_].range);
  const Named *found = spaces_[pid].at(address);
  return found ? found->name : nullptr;
}

}  // namespace tare::cli::profile
