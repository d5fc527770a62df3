#include "profile/load/code.h"

#include <algorithm>
#include <utility>

namespace tare::cli::profile {

Code::Code(const Recording &recording)
    : recording_(recording),
      binaries_{recording.kernel_identity(),
                {Identity::Kind::no_file, "[unknown]", ""},
                {Identity::Kind::no_file, "[remapped]", ""},
                {Identity::Kind::stand_in, "[truncated]", ""},
                {Identity::Kind::stand_in, "[not unwound]", ""}},
      place_indexes_(binaries_.size()) {}

Index Code::binary_for(const Identity &identity) {
  const auto [found, is_new] = binary_indexes_.try_emplace(
      {identity.path, identity.build_id, identity.size, identity.mtime_ns, identity.same_kernel},
      binaries_.size());
  if (is_new) {
    binaries_.push_back(identity);
    place_indexes_.emplace_back();
  }
  return found->second;
}

const Code::Range *Code::Space::at(uint64_t address) const {
  auto range = ranges.upper_bound(address);
  return range == ranges.begin() || (--range)->second.end <= address ? nullptr : &range->second;
}

void Code::retire(Space &space, uint64_t start, const Range &range, uint64_t time) {
  space.former.push_back({range, start, time});
  last_retirement_ = std::max(last_retirement_, time);
}

void Code::map(const tare_mapping &mapping) {
  const uint64_t start = mapping.start, end = start + mapping.length;
  if (end <= start) return;
  generation_++;
  Space &space = spaces_[mapping.record.pid];
  std::map<uint64_t, Range> &ranges = space.ranges;
  for (const uint64_t edge : {start, end}) {
    auto cut = ranges.lower_bound(edge);
    if (cut == ranges.begin() || (--cut)->second.end <= edge) continue;
    ranges[edge] = cut->second;
    cut->second.end = edge;
  }
  const Identity identity = recording_.identity_of(mapping);
  const uint64_t bias = identity.kind == Identity::Kind::no_file ? 0
                        : identity.kind == Identity::Kind::vdso  ? -start
                                                                 : mapping.offset - start;
  const Range added{end, bias, binary_for(identity)};
  // What a restated mapping replaces went while nothing was sampled.
  const bool is_restated = mapping.record.flags & TARE_PREEXISTING;
  for (auto old = ranges.lower_bound(start); old != ranges.end() && old->first < end;) {
    if (!is_restated && !old->second.maps_like(added))
      retire(space, old->first, old->second, mapping.record.time);
    old = ranges.erase(old);
  }
  ranges[start] = added;
}

void Code::replace_space(const tare_record &record, std::map<uint64_t, Range> ranges) {
  generation_++;
  Space &space = spaces_[record.pid];
  if (record.type == TARE_RECORD_FORK) {
    space.former = {};  // of an earlier process with this id
  } else if (!(record.flags & TARE_PREEXISTING)) {
    for (const auto &[start, range] : space.ranges) retire(space, start, range, record.time);
  }
  space.ranges = std::move(ranges);
}

// Each drain flushes the batches, and ends a span. A recorder that wrote no spans did not flush:
// all that is known is that the CPU's batch before was flushed after the one before that arrived.
void Code::date_batch(const tare_record &sample) {
  const auto own_end = std::lower_bound(span_ends_.begin(), span_ends_.end(), sample.time);
  if (own_end != span_ends_.begin()) {
    taken_since_ = own_end[-1];
    return;
  }
  uint64_t *times = deliveries_[sample.cpu].times;
  if (sample.time > times[0])
    times[2] = std::exchange(times[1], std::exchange(*times, sample.time));
  taken_since_ = times[2];
}

void Code::follow(const tare_record &record) {
  switch (record.type) {
    case TARE_RECORD_SAMPLE:
    case TARE_RECORD_FAULT:
    case TARE_RECORD_USER_STATE:
      taken_since_ = record.time;
      if (record.flags & TARE_ROUGH_TIME) date_batch(record);
      return;
    case TARE_RECORD_MAPPING:
      return map(as<tare_mapping>(record));
    case TARE_RECORD_EXEC:
      return replace_space(record, {});
    case TARE_RECORD_FORK: {
      const int parent = as<tare_task>(record).parent_pid;
      if (parent != record.pid) replace_space(record, spaces_[parent].ranges);
      return;
    }
    case TARE_RECORD_SPAN:
      if (span_ends_.empty() || record.time > span_ends_.back()) span_ends_.push_back(record.time);
      return;
    default:
      return;
  }
}

// The first other mapping that the address has had since the sample may have been taken.
const Code::Range *Code::earlier_range(const tare_record &sample, uint64_t address) {
  if (last_retirement_ <= taken_since_) return nullptr;
  const Space &space = spaces_[sample.pid];
  const Range *present = space.at(address), *earlier = nullptr;
  for (auto each = space.former.rbegin(); each != space.former.rend(); ++each) {
    if (each->until <= taken_since_) break;
    if (address < each->start || address >= each->end) continue;
    if (earlier || !present || !each->maps_like(*present)) earlier = &*each;
  }
  return earlier;
}

Index Code::locate(const tare_record &sample, uint64_t address, bool in_kernel) {
  if (in_kernel) return place_at(kernel, address);
  if (const Range *earlier = earlier_range(sample, address)) {
    // A sample with a time of its own has only come late.
    return sample.flags & TARE_ROUGH_TIME ? place_at(remapped, address)
                                          : place_in(earlier, address);
  }
  RecentPlace &recent = recent_places_[address % recent_place_count];
  if (recent.address != address || recent.pid != sample.pid || recent.generation != generation_) {
    recent = {address, generation_, sample.pid, place_in(spaces_[sample.pid].at(address), address)};
  }
  return recent.place;
}

Index Code::place_in(const Range *range, uint64_t address) {
  return range ? place_at(range->binary, address + range->bias) : place_at(unmapped, address);
}

Index Code::place_at(Index binary, uint64_t offset) {
  const auto [found, is_new] = place_indexes_[binary].try_emplace(offset, places_.size());
  if (is_new) {
    places_.push_back({binary, offset});
    stack_of_only_.push_back(none);
  }
  return found->second;
}

Index Code::root_of(const tare_record &sample) {
  if (!(sample.flags & (TARE_STACK_TOO_DEEP | TARE_STACK_NOT_UNWOUND))) return none;
  return stack_of(place_at(sample.flags & TARE_STACK_TOO_DEEP ? too_deep : not_unwound, 0), none);
}

Index Code::stack_of(Index place, Index caller) {
  const auto made = [&](Index &stack) {
    if (stack == none) {
      stack = static_cast<Index>(frames_.size());
      frames_.push_back({place, caller});
    }
    return stack;
  };
  if (caller == none) return made(stack_of_only_[place]);
  if (recent_frames_.empty()) recent_frames_.resize(recent_frame_count);
  const uint64_t key = uint64_t{caller} << 32 | place;
  RecentFrame &recent = recent_frames_[key % recent_frame_count];
  if (recent.frame.place != place || recent.frame.caller != caller) {
    recent = {{place, caller}, made(frame_indexes_.try_emplace(key, none).first->second)};
  }
  return recent.stack;
}

}  // namespace tare::cli::profile
