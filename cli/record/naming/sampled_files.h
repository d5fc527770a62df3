// Keeps the names of sampled binaries, within bounds on descriptors and on memory. Symbol tables
// are costly to read, so that is put off for as long as those allow.
#pragma once

#include <map>
#include <memory>

#include "record/naming/sampled_file.h"

namespace tare::cli::sampling::naming {

class SampledFiles {
 public:
  SampledFiles(SymbolSink &sink, size_t most_descriptors)
      : sink_(sink), most_descriptors_(most_descriptors) {}

  // A file counts as mapped for as long as the caller keeps this.
  std::shared_ptr<SampledFile> file_for(const profile::Identity &identity);
  // The mapping's texts are not read.
  void hit(SampledFile &file, uint64_t offset, const tare_mapping &mapping);
  // Lets go of files that nobody maps any more: a held file keeps its disk space and its mount.
  void tidy(uint64_t now);
  void resolve_all();
  void restate() const;

 private:
  struct Entry {
    std::shared_ptr<SampledFile> file;
    uint64_t last_mapped = 0;
  };

  void resolve(SampledFile &file, bool keeps_holding);
  void forget_oldest();

  SymbolSink &sink_;
  size_t most_descriptors_;
  std::map<profile::Identity, Entry> entries_;
  size_t descriptors_ = 0, waiting_ = 0, kept_bytes_ = 0;
};

}  // namespace tare::cli::sampling::naming
