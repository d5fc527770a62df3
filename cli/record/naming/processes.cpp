#include "record/naming/processes.h"

#include <algorithm>
#include <cerrno>
#include <csignal>

namespace tare::cli::sampling::naming {

void Processes::take(const tare_record &record) {
  if (record.type == TARE_RECORD_MAPPING) {
    take_mapping(reinterpret_cast<const tare_mapping &>(record));
  } else if (record.type == TARE_RECORD_EXEC) {
    changes_.push_back({record, 0, {}});
  } else if (record.type == TARE_RECORD_FORK) {
    const pid_t parent = reinterpret_cast<const tare_task &>(record).parent_pid;
    if (parent != record.pid) changes_.push_back({record, parent, {}});
  } else {
    take_sample(reinterpret_cast<const tare_sample &>(record));
  }
}

void Processes::take_sample(const tare_sample &sample) {
  const uint32_t in_kernel = sample.record.flags & TARE_IN_KERNEL ? 1 : 0;
  const uint32_t length = std::max(sample.chain_length, 1U);
  chains_.push_back({sample.record.time, sample.record.pid, length,
                     length > 1 ? sample.kernel_depth : in_kernel, addresses_.size()});
  addresses_.push_back(sample.ip);
  if (length > 1) addresses_.insert(addresses_.end(), sample.chain + 1, sample.chain + length);
}

void Processes::take_mapping(const tare_mapping &mapping) {
  const auto identity = profile::Identity::of(mapping);
  const bool has_file = identity.kind != profile::Identity::Kind::no_file;
  changes_.push_back(
      {mapping.record,
       0,
       {mapping.start + mapping.length, identity.bias_in(mapping),
        has_file ? files_.file_for(identity) : nullptr, mapping.start, mapping.length}});
}

Processes::Process &Processes::process_of(const tare_record &record) {
  Process &process =
      processes_.try_emplace(record.pid, Process{nullptr, record.time, 0, 0, true}).first->second;
  process.is_active = true;
  return process;
}

void Processes::apply(Change &change) {
  using Space = profile::AddressSpace<Mapped>;
  constexpr size_t most_ranges = 1 << 17;  // nothing tells of those that are unmapped
  const tare_record &record = change.record;
  Process &process = process_of(record);
  if (record.type != TARE_RECORD_MAPPING) {
    generated_.replace(record.pid, record.time);
    const auto parent = processes_.find(change.parent);
    const bool inherits = record.type == TARE_RECORD_FORK && parent != processes_.end();
    process = {inherits ? parent->second.space : nullptr, record.time, record.time, ++last_version_,
               true};
    return;
  }
  if (process.space.use_count() != 1)
    process.space = std::make_shared<Space>(process.space ? *process.space : Space());
  if (process.space->size() > most_ranges) {
    Space::Ranges &ranges = process.space->ranges();
    for (auto each = ranges.begin(); each != ranges.end() && ranges.size() > most_ranges / 2;)
      each = each->second.file ? std::next(each) : ranges.erase(each);
    while (ranges.size() > most_ranges / 2) ranges.erase(ranges.begin());
  }
  // `recent_` never holds generated code, so mapping more of that leaves it valid.
  if (change.mapped.file || !process.version) process.version = ++last_version_;
  const uint64_t start = change.mapped.whole_start;
  process.space->put(start, std::move(change.mapped), [&](uint64_t, const Mapped &old) {
    if (old.file) process.version = ++last_version_;
  });
}

void Processes::follow(const Chain &chain) {
  const auto found = processes_.find(chain.pid);
  Process *process = found != processes_.end() && found->second.space ? &found->second : nullptr;
  if (process) process->is_active = true;
  for (uint32_t depth = 0; depth < chain.length; depth++) {
    const bool in_kernel = depth < chain.kernel_depth;
    if (!in_kernel && !process) break;
    // As in a report: a return address may belong to the next function, so the byte before counts.
    const uint64_t address =
        addresses_[chain.first + depth] - (depth != 0 && depth != chain.kernel_depth);
    const uint64_t version = in_kernel ? kernel_version : process->version;
    RecentAddress &recent = recent_[address % recent_count];
    if (recent.address == address && recent.version == version) continue;
    tare_mapping source{};
    if (in_kernel) {
      files_.hit(*kernel_, address, source);
    } else if (const Mapped *mapped = process->space->at(address); mapped && mapped->file) {
      source.record.pid = chain.pid;
      source.start = mapped->whole_start;
      source.length = mapped->whole_length;
      files_.hit(*mapped->file, address + mapped->bias, source);
    } else {
      if (mapped) generated_.hit(chain.pid, address, process->seen, process->started);
      continue;
    }
    recent = {address, version};
  }
}

void Processes::end_drain() {
  const auto earlier = [](const Chain &a, const Chain &b) { return a.time < b.time; };
  if (!changes_.empty() && !std::is_sorted(chains_.begin(), chains_.end(), earlier))
    std::sort(chains_.begin(), chains_.end(), earlier);
  auto change = changes_.begin();
  for (const Chain &chain : chains_) {
    for (; change != changes_.end() && change->record.time <= chain.time; ++change) apply(*change);
    follow(chain);
  }
  for (; change != changes_.end(); ++change) apply(*change);
  changes_.clear();
  chains_.clear();
  addresses_.clear();
}

void Processes::forget_ended(bool is_last) {
  for (auto each = processes_.begin(); each != processes_.end();) {
    const bool is_idle = !std::exchange(each->second.is_active, false) || is_last;
    const bool has_ended = is_idle && kill(each->first, 0) < 0 && errno == ESRCH;
    if (has_ended) generated_.finish(each->first);
    each = has_ended ? processes_.erase(each) : std::next(each);
  }
}

}  // namespace tare::cli::sampling::naming
