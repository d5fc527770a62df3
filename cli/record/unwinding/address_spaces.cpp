#include "record/unwinding/address_spaces.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <string_view>
#include <utility>

namespace tare::cli::unwinding {
namespace {

bool is_memory(std::string_view path) {
  for (const std::string_view start :
       {"//anon", "[anon", "[heap]", "[stack", "/memfd:", "/dev/zero", "/anon_hugepage", "/SYSV"}) {
    if (path.substr(0, start.size()) == start) return true;
  }
  return false;
}

}  // namespace

Mapping::Mapping(const tare_mapping &given)
    : time(given.record.time),
      start(given.start),
      length(std::min(given.length, UINT64_MAX - given.start)),
      offset(given.offset),
      file_size(given.file_size),
      file_mtime_ns(given.file_mtime_ns),
      path(given.path),
      build_id(given.build_id),
      may_be_generated(build_id.empty() && is_memory(path)) {}

tare_mapping Mapping::as_record(int32_t pid) const {
  const tare_record record{sizeof(tare_mapping), TARE_RECORD_MAPPING, 0, -1, pid, pid, time};
  return {record, start, length, offset, path.c_str(), build_id.c_str(), file_size, file_mtime_ns};
}

void AddressSpace::map(std::shared_ptr<Mapping> mapping) {
  const uint64_t start = mapping->start, end = start + mapping->length;
  if (start == end) return;
  if (mapping->path == "[vdso]") is_32_bit_ = start <= UINT32_MAX;
  has_jvm_ |= mapping->path.find("/libjvm.so") != std::string::npos;
  const auto first = std::partition_point(parts_.begin(), parts_.end(),
                                          [start](const Part &part) { return part.end <= start; });
  const auto last = std::partition_point(first, parts_.end(),
                                         [end](const Part &part) { return part.start < end; });
  std::vector<Part> added;
  if (first != last && first->start < start) added.push_back({first->start, start, first->mapping});
  added.push_back({start, end, std::move(mapping)});
  if (first != last && last[-1].end > end) added.push_back({end, last[-1].end, last[-1].mapping});
  parts_.insert(parts_.erase(first, last), added.begin(), added.end());
  forget_old_memory();
}

// No record tells of unmapping, so a compiler that keeps taking new addresses would fill the list.
void AddressSpace::forget_old_memory() {
  constexpr size_t most_parts = 32768;
  if (parts_.size() <= most_parts) return;
  std::nth_element(parts_.begin(), parts_.begin() + most_parts / 2, parts_.end(),
                   [](const Part &a, const Part &b) {
                     return std::pair(!a.mapping->may_be_generated, a.mapping->time) >
                            std::pair(!b.mapping->may_be_generated, b.mapping->time);
                   });
  parts_.resize(most_parts / 2);
  std::sort(parts_.begin(), parts_.end(),
            [](const Part &a, const Part &b) { return a.start < b.start; });
}

Mapping *AddressSpace::at(uint64_t address) const {
  const auto found = std::partition_point(
      parts_.begin(), parts_.end(), [address](const Part &part) { return part.end <= address; });
  return found != parts_.end() && found->start <= address ? found->mapping.get() : nullptr;
}

void AddressSpaces::map(int32_t pid, std::shared_ptr<Mapping> mapping) {
  Process &process = processes_[pid];
  if (process.space.use_count() != 1) process.space = std::make_shared<AddressSpace>(of(pid));
  process.space->map(std::move(mapping));
  process.was_gone = false;
}

void AddressSpaces::fork(int32_t parent, int32_t child) {
  const auto found = processes_.find(parent);
  Process process{found == processes_.end() ? nullptr : found->second.space};
  processes_[child] = std::move(process);
}

void AddressSpaces::exec(int32_t pid) {
  processes_.erase(pid);
}

const AddressSpace &AddressSpaces::of(int32_t pid) const {
  static const AddressSpace empty;
  const auto found = processes_.find(pid);
  return found != processes_.end() && found->second.space ? *found->second.space : empty;
}

// Asks the kernel which processes have ended. Exit records are of threads, and there are none
// between bursts. A process is dropped only at the second search that misses it, when its last
// records have arrived.
void AddressSpaces::forget_ended() {
  constexpr size_t least_growth = 64;
  if (processes_.size() < next_search_) return;
  size_t living = 0;
  for (auto each = processes_.begin(); each != processes_.end();) {
    const bool is_gone = kill(each->first, 0) < 0 && errno == ESRCH;
    living += !is_gone;
    const bool was_gone = std::exchange(each->second.was_gone, is_gone);
    each = is_gone && was_gone ? processes_.erase(each) : std::next(each);
  }
  next_search_ = processes_.size() + std::max(living, least_growth);
}

}  // namespace tare::cli::unwinding
