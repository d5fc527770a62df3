// Keeps the names of the code that processes generate.
#pragma once

#include <deque>
#include <map>

#include "record/naming/map_file.h"
#include "record/naming/map_history.h"

namespace tare::cli::sampling::naming {

class GeneratedCode {
 public:
  GeneratedCode(SymbolSink &sink, size_t most_descriptors)
      : sink_(sink), most_processes_(most_descriptors / 2) {}

  // The process has been recorded from `seen`. `started` is as for MapFile.
  void hit(pid_t pid, uint64_t address, uint64_t seen, uint64_t started);
  // Call it when the id passes to another program, by an exec or by reuse.
  void replace(pid_t pid, uint64_t time);
  // It has ended, and may have written its map just before.
  void finish(pid_t pid);
  // Reads the perf-PID.map of each process that was sampled. Unless `is_thorough`, a large backlog
  // is left for later.
  void read_maps(bool is_thorough);
  void restate() const;

 private:
  struct Generator {
    MapFile file;
    MapHistory history;
  };

  void read_map(Generator &generator, bool has_ended);
  void catch_up(Generator &generator);
  void give_up(Generator &generator);
  void keep_within_bounds();

  SymbolSink &sink_;
  size_t most_processes_;
  std::map<pid_t, Generator> generators_;
  std::deque<MapHistory> ended_;  // oldest first
  size_t ended_bytes_ = 0;
  bool was_full_ = false;
};

}  // namespace tare::cli::sampling::naming
