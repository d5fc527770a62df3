// A binary that was sampled: the places that wait for names, and the functions found so far.
#pragma once

#include <optional>
#include <set>
#include <unordered_set>

#include "profile/load/address_space.h"
#include "profile/names/file_functions.h"
#include "record/naming/symbols.h"
#include "support/descriptor.h"

namespace tare::cli::sampling::naming {

class SampledFile {
 public:
  explicit SampledFile(profile::Identity identity) : identity_(std::move(identity)) {}

  const profile::Identity &identity() const { return identity_; }

  // Returns whether this offset is new, and has no name yet.
  bool hit(uint64_t offset) { return !covered_.at(offset) && waiting_.insert(offset).second; }
  // Remembers a process through which the file can be opened. It is cheap, so call it for every new
  // place.
  void seen_in(const tare_mapping &mapping);
  // Opens it and its debug file, which a redeploy or the process's end would put out of reach.
  void hold();
  // Names the waiting places, and tells of the functions that are new.
  void resolve(SymbolSink &sink, size_t room_bytes);
  void release() { file_ = Descriptor(), debug_file_ = Descriptor(); }
  void restate(SymbolSink &sink) const;

  size_t descriptors() const { return (file_ ? 1 : 0) + (debug_file_ ? 1 : 0); }
  size_t waiting() const { return waiting_.size(); }
  size_t kept_bytes() const { return kept_bytes_; }

 private:
  struct Covered {
    uint64_t end;
  };

  void resolve_in_kernel();
  void resolve_in(const profile::ElfFile &file, const profile::ElfFile *debug_file);
  void keep(const profile::Symbol &function, uint64_t shift, const profile::SymbolTable &named);

  profile::Identity identity_;
  tare_mapping source_{};  // without its texts
  int failures_ = 0;
  pid_t last_tried_ = 0;
  Descriptor file_, debug_file_;
  std::optional<profile::SymbolTable> kernel_;
  std::unordered_set<uint64_t> waiting_;
  profile::AddressSpace<Covered> covered_;
  std::set<std::pair<uint64_t, uint64_t>> kept_bounds_;
  std::vector<KeptSymbol> kept_;
  size_t kept_bytes_ = 0, most_bytes_ = 0;
};

}  // namespace tare::cli::sampling::naming
