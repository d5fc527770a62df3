// A process's /tmp/perf-PID.map, read as it grows.
#pragma once

#include <cstdint>
#include <string>

#include "record/naming/process_view.h"

namespace tare::cli::sampling::naming {

class MapFile {
 public:
  static constexpr uint64_t most_unread_bytes = 128 << 20;

  struct NewLines {
    std::string lines;          // whole ones
    bool is_rewritten = false;  // they replace the earlier ones, as when the JVM writes them all
    bool is_too_large = false;
  };

  // `started` is when the process began to run its program, by the records' clock, or 0 if unknown.
  MapFile(pid_t pid, uint64_t started);

  // Once the process has ended, a last line needs no newline.
  NewLines read(bool has_ended);
  // Whether the id now belongs to another process. No record tells of that if it happens between
  // bursts.
  bool has_lost_its_process() const;
  const std::string &name() const { return name_; }

 private:
  void open_if_replaced();
  std::string bytes_at(uint64_t offset, uint64_t count) const;
  void mark_read(uint64_t offset, const struct stat &status);

  pid_t pid_;
  uint64_t birth_ticks_;
  int64_t earliest_mtime_ns_;
  ProcessView folder_;
  std::string name_;
  Descriptor file_;
  struct stat seen_ {};
  uint64_t offset_ = 0;
  std::string tail_;  // the bytes before offset_, which change if the file is written anew
  bool is_new_file_ = false, has_given_lines_ = false;
};

}  // namespace tare::cli::sampling::naming
