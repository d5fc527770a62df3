#include "profile/load/code.h"

#include <algorithm>
#include <utility>

namespace tare::cli::profile {

Code::Code(const Recording &recording)
    : recording_(recording),
      binaries_{recording.here(Identity::of_kernel()),
                {Identity::Kind::no_file, "[unknown]", ""},
                {Identity::Kind::no_file, "[remapped]", ""},
                {Identity::Kind::stand_in, "[truncated]", ""},
                {Identity::Kind::stand_in, "[not unwound]", ""}},
      stored_(binaries_.size()),
      binary_indexes_{{binaries_[kernel], kernel}},
      place_indexes_(binaries_.size()) {}

Index Code::binary_for(const Identity &identity) {
  const auto [found, is_new] = binary_indexes_.try_emplace(identity, binaries_.size());
  if (is_new) {
    binaries_.push_back(identity);
    stored_.emplace_back();
    place_indexes_.emplace_back();
  }
  return found->second;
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
  const Identity identity = recording_.identity_of(mapping);
  const Range added{end, identity.bias_in(mapping), binary_for(identity)};
  if (identity.kind == Identity::Kind::file)
    stored_[added.binary].mapped_parts.emplace(mapping.offset, mapping.length);
  // The sampler describes the mappings again after a gap. If one replaces another, the change
  // happened while nothing was sampled.
  const bool is_restated = mapping.record.flags & TARE_PREEXISTING;
  space.present.put(start, added, [&](uint64_t old_start, const Range &old) {
    if (!is_restated && !old.maps_like(added)) retire(space, old_start, old, mapping.record.time);
  });
}

void Code::keep(const tare_symbol &symbol) {
  if (!*symbol.path) return;
  const Index binary = binary_for(recording_.here(Identity::of(symbol)));
  stored_[binary].functions.push_back({symbol.offset, symbol.length, symbol.name});
}

void Code::replace_space(const tare_record &record, AddressSpace<Range> ranges) {
  generation_++;
  Space &space = spaces_[record.pid];
  if (record.type == TARE_RECORD_FORK) {
    space.former = {};  // of an earlier process with this id
  } else if (!(record.flags & TARE_PREEXISTING)) {
    for (const auto &[start, range] : space.present.ranges())
      retire(space, start, range, record.time);
  }
  space.present = std::move(ranges);
}

// Finds the earliest time at which a batched sample can have been taken. Each drain flushes the
// batches and ends a span, so that is the end of the span before. Older recordings have no spans
// and no flushes. There, the sample is only known to be later than the CPU's third last batch.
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
    case TARE_RECORD_WAIT_STACK:
    case TARE_RECORD_WAKER_STACK:
      taken_since_ = record.time;
      if (record.flags & TARE_ROUGH_TIME) date_batch(record);
      return;
    case TARE_RECORD_MAPPING:
      return map(as<tare_mapping>(record));
    case TARE_RECORD_SYMBOL:
      return keep(as<tare_symbol>(record));
    case TARE_RECORD_EXEC:
      return replace_space(record, {});
    case TARE_RECORD_FORK: {
      const int parent = as<tare_task>(record).parent_pid;
      if (parent != record.pid) replace_space(record, spaces_[parent].present);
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
  const Range *present = space.present.at(address), *earlier = nullptr;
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
    const Range *range = spaces_[sample.pid].present.at(address);
    recent = {address, generation_, sample.pid, place_in(range, address),
              range && binaries_[range->binary].kind == Identity::Kind::no_file};
  }
  const Index named = recent.is_generated ? generated_place(sample, address) : none;
  return named == none ? recent.place : named;
}

Index Code::generated_place(const tare_record &sample, uint64_t address) {
  if (!generated_names_) generated_names_.emplace(recording_.path());
  const std::string *name = generated_names_->at(sample.pid, address, sample.time);
  if (!name) return none;
  const auto [found, is_new] = generated_places_.try_emplace(name, places_.size());
  if (is_new) add_place({binary_for({Identity::Kind::no_file, "[generated]", ""}), address, name});
  return found->second;
}

Index Code::place_in(const Range *range, uint64_t address) {
  return range ? place_at(range->binary, address + range->bias) : place_at(unmapped, address);
}

Index Code::place_at(Index binary, uint64_t offset) {
  const auto [found, is_new] = place_indexes_[binary].try_emplace(offset, places_.size());
  if (is_new) add_place({binary, offset});
  return found->second;
}

Index Code::add_place(const Place &place) {
  places_.push_back(place);
  stack_of_only_.push_back(none);
  return static_cast<Index>(places_.size() - 1);
}

Index Code::copy_place(Index place) {
  return add_place(Place(places_[place]));
}

void Code::split_frame(Index stack, const std::vector<Index> &places) {
  Index caller = frames_[stack].caller;
  for (size_t depth = places.size(); depth-- > 1;) {
    frames_.push_back({places[depth], caller});
    caller = static_cast<Index>(frames_.size() - 1);
  }
  frames_[stack] = {places.front(), caller};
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
