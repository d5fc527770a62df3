// Follows the recorded processes' mappings, and tells which code each sampled address is in.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "profile/load/address_space.h"
#include "record/naming/generated_code.h"
#include "record/naming/sampled_files.h"

namespace tare::cli::sampling::naming {

class Processes {
 public:
  Processes(SampledFiles &files, GeneratedCode &generated)
      : files_(files),
        generated_(generated),
        kernel_(files.file_for(profile::Identity::of_kernel())) {}

  // Queues a sample of any type, a mapping, an exec or a fork.
  void take(const tare_record &record);
  // Processes the queue in order of time. Mappings, execs and forks come in that order. Samples
  // need sorting, because batched ones and the stacks of waits arrive after later mappings.
  void end_drain();
  // Exits between bursts have no records, so this asks the kernel. It passes over processes that
  // have had records since it was last called, unless `is_last`.
  void forget_ended(bool is_last);

 private:
  struct Mapped {
    uint64_t end, bias;
    std::shared_ptr<SampledFile> file;  // null for generated code
    uint64_t whole_start, whole_length;
  };
  struct Process {
    std::shared_ptr<profile::AddressSpace<Mapped>> space;  // a child's is shared until it changes
    uint64_t seen, started;
    uint64_t version;  // changes with the mappings; unique among all processes
    bool is_active;
  };
  struct Change {
    tare_record record;
    pid_t parent;
    Mapped mapped;
  };
  struct Chain {
    uint64_t time;
    pid_t pid;
    uint32_t length, kernel_depth;
    size_t first;  // in addresses_
  };
  // Programs come back to few addresses, so a small table spares most searches.
  struct RecentAddress {
    uint64_t address = 0, version = 0;
  };
  static constexpr size_t recent_count = 4093;
  static constexpr uint64_t kernel_version = 1;

  void take_sample(const tare_sample &sample);
  void take_mapping(const tare_mapping &mapping);
  Process &process_of(const tare_record &record);
  void apply(Change &change);
  void follow(const Chain &chain);

  SampledFiles &files_;
  GeneratedCode &generated_;
  std::shared_ptr<SampledFile> kernel_;
  std::unordered_map<pid_t, Process> processes_;
  std::vector<Change> changes_;
  std::vector<Chain> chains_;
  std::vector<uint64_t> addresses_;
  std::vector<RecentAddress> recent_{recent_count};
  uint64_t last_version_ = kernel_version;
};

}  // namespace tare::cli::sampling::naming
