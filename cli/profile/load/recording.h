#pragma once

#include <tare/recording.h>

#include <memory>
#include <string>
#include <string_view>

#include "profile/load/identity.h"
#include "profile/load/memory.h"

namespace tare::cli::profile {

// Whether `path` is a file that begins as a recording does.
bool is_recording(const std::string &path);

// An open recording. Failures are thrown as Errors, and a lack of memory as std::bad_alloc.
class Recording {
 public:
  explicit Recording(const std::string &path);

  // Valid until the next call; null at the end.
  const tare_record *next();
  void rewind();
  void skip(tare_record_type type) { tare_recording_skip(handle_.get(), type); }
  void check_memory() const { memory_.check(); }

  const std::string &path() const { return path_; }
  const tare_origin &origin() const { return *tare_recording_origin(handle_.get()); }
  const tare_sampling &sampling() const { return *tare_recording_sampling(handle_.get()); }
  const tare_sample_totals &totals() const { return *tare_recording_totals(handle_.get()); }
  int ending() const { return tare_recording_ending(handle_.get()); }

  bool has(tare_sample_flag flag) const { return sampling().flags & flag; }
  // A bit for each stream that has the role, as in tare_span.streams.
  uint64_t streams_for(tare_role role) const;
  bool samples_whole_cpus() const;
  bool periods_are_ns() const { return std::string_view(sampling().unit) == "ns"; }

  Identity identity_of(const tare_mapping &mapping) const { return here(Identity::of(mapping)); }
  // The same, with what it has in common with this machine.
  Identity here(Identity identity) const;

 private:
  std::string path_;
  std::unique_ptr<tare_recording, decltype(&tare_recording_close)> handle_;
  bool same_boot_ = false;
  MemoryWatch memory_;
  uint64_t records_read_ = 0;
};

// The struct that a record of a known type begins.
template <typename Whole>
const Whole &as(const tare_record &record) {
  return reinterpret_cast<const Whole &>(record);
}

}  // namespace tare::cli::profile
