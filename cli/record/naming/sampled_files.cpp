#include "record/naming/sampled_files.h"

#include <algorithm>

namespace tare::cli::sampling::naming {
namespace {

constexpr size_t most_waiting_places = 1 << 19;
// A compiler or a script is soon run again.
constexpr uint64_t unmapped_ns_before_release = 10'000'000'000;

}  // namespace

std::shared_ptr<SampledFile> SampledFiles::file_for(const profile::Identity &identity) {
  Entry &entry = entries_[identity];
  if (!entry.file) entry.file = std::make_shared<SampledFile>(identity);
  entry.last_mapped = UINT64_MAX;
  return entry.file;
}

void SampledFiles::hit(SampledFile &file, uint64_t offset, const tare_mapping &mapping) {
  if (!file.hit(offset)) return;
  file.seen_in(mapping);
  // Past the bound a file is opened only when its names are needed, if it is still there.
  if (file.descriptors() == 0 && descriptors_ < most_descriptors_) {
    file.hold();
    descriptors_ += file.descriptors();
  }
  if (++waiting_ > most_waiting_places) resolve_all();
}

void SampledFiles::resolve(SampledFile &file, bool keeps_holding) {
  const size_t held = file.descriptors(), bytes = file.kept_bytes();
  waiting_ -= file.waiting();
  file.resolve(sink_, most_kept_bytes - std::min(kept_bytes_, most_kept_bytes));
  kept_bytes_ += file.kept_bytes() - bytes;
  if (keeps_holding && held > 0) return;
  file.release();
  descriptors_ -= held;
}

void SampledFiles::resolve_all() {
  for (const auto &[identity, entry] : entries_) resolve(*entry.file, true);
}

void SampledFiles::tidy(uint64_t now) {
  for (auto each = entries_.begin(); each != entries_.end();) {
    Entry &entry = each->second;
    if (entry.file.use_count() > 1 || entry.last_mapped > now) entry.last_mapped = now;
    const bool is_idle = now - entry.last_mapped >= unmapped_ns_before_release;
    if (is_idle) resolve(*entry.file, false);
    each = is_idle && entry.file->kept_bytes() == 0 ? entries_.erase(each) : std::next(each);
  }
  if (kept_bytes_ > most_kept_bytes / 4 * 3) forget_oldest();
}

// Their names have been passed on. They would only be missing from a restatement.
void SampledFiles::forget_oldest() {
  std::vector<decltype(entries_)::iterator> unmapped;
  for (auto each = entries_.begin(); each != entries_.end(); ++each)
    if (each->second.file.use_count() == 1) unmapped.push_back(each);
  std::sort(unmapped.begin(), unmapped.end(),
            [](auto a, auto b) { return a->second.last_mapped < b->second.last_mapped; });
  for (const auto each : unmapped) {
    if (kept_bytes_ <= most_kept_bytes / 2) return;
    resolve(*each->second.file, false);
    kept_bytes_ -= each->second.file->kept_bytes();
    entries_.erase(each);
  }
}

void SampledFiles::restate() const {
  for (const auto &[identity, entry] : entries_) entry.file->restate(sink_);
}

}  // namespace tare::cli::sampling::naming
