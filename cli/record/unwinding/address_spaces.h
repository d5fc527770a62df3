// What code each process has where.
#pragma once

#include <tare/sample.h>

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

namespace tare::cli::unwinding {

struct KnownFile;

// A copy of a tare_mapping, which forked processes share.
struct Mapping {
  explicit Mapping(const tare_mapping &given);
  // It points into this object.
  tare_mapping as_record(int32_t pid) const;

  uint64_t time, start, length, offset, file_size, file_mtime_ns;
  std::string path, build_id;
  bool may_be_generated;  // it is memory, or a file that exists only in memory
  // Filled in when a stack first needs them.
  std::weak_ptr<KnownFile> file;
  int32_t failed_for = 0;  // the process through which the file could not be had
};

class AddressSpace {
 public:
  void map(std::shared_ptr<Mapping> mapping);
  // Null if no code is known there.
  Mapping *at(uint64_t address) const;
  bool is_32_bit() const { return is_32_bit_; }
  bool has_jvm() const { return has_jvm_; }

 private:
  struct Part {
    uint64_t start, end;
    std::shared_ptr<Mapping> mapping;
  };

  void forget_old_memory();

  std::vector<Part> parts_;  // in order, and apart
  bool is_32_bit_ = false, has_jvm_ = false;
};

// Give it the records in order of time.
class AddressSpaces {
 public:
  void map(int32_t pid, std::shared_ptr<Mapping> mapping);
  void fork(int32_t parent, int32_t child);
  void exec(int32_t pid);
  const AddressSpace &of(int32_t pid) const;

  // Call it between drains.
  void forget_ended();

 private:
  struct Process {
    std::shared_ptr<AddressSpace> space;  // shared with its forks until one of them changes it
    bool was_gone = false;
  };

  std::unordered_map<int32_t, Process> processes_;
  size_t next_search_ = 0;  // ended processes are sought once there are this many
};

}  // namespace tare::cli::unwinding
