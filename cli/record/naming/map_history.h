// Which name a perf-PID.map gave to each address, and when. Generated code is often replaced, and
// the map's lines have no times. All that is known is that a line appeared between two readings of
// the file.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "profile/load/address_space.h"
#include "profile/load/interval.h"
#include "record/naming/perf_map.h"
#include "record/naming/symbols.h"

namespace tare::cli::sampling::naming {

class MapHistory {
 public:
  static constexpr size_t most_table_bytes = 128 << 20;

  // `start` is the time from which the process runs its present program.
  MapHistory(pid_t pid, uint64_t start, SymbolSink &sink)
      : pid_(pid), start_(start), last_reading_{start, start}, last_change_(start), sink_(sink) {}

  // An address that was sampled since the last reading.
  void hit(uint64_t address) { fresh_hits_.push_back(address); }
  // Queues the lines that a reading has found. `reading` is the time that it took.
  void add(profile::Interval reading, std::string lines, bool is_rewritten);
  // Processes the queue, and records the names of the code that was sampled.
  void catch_up();
  // Records that no name holds after `time`, and frees all but the names already recorded.
  void end(uint64_t time);
  // Ends the history at the last reading, for a file that can no longer be followed.
  void give_up() { end(last_reading_.end + 1); }
  void restate() const;
  // Frees the recorded names. One that is sampled again is recorded again.
  void forget_told();

  bool has_ended() const { return has_ended_; }
  bool has_fresh_hits() const { return !fresh_hits_.empty(); }
  size_t backlog_bytes() const { return backlog_bytes_; }
  size_t told_bytes() const { return told_bytes_; }
  size_t table_bytes() const { return table_.size() * 160 + name_bytes_; }

 private:
  // One reading of the file. If a line replaces other code, the old name holds until
  // `doubted_since` and the new one from `time`. In between, the address has no name.
  struct Reading {
    uint64_t doubted_since, time;
    std::string lines;
    std::vector<uint64_t> hits;  // in place of lines: those since the reading before the last
  };
  struct Code {
    uint64_t end, since;
    std::shared_ptr<const std::string> name;
    uint32_t told_in;  // the era in which its name was last recorded, or 0
  };

  void queue_hits();
  void apply(const MapLine &line, const Reading &reading);
  bool work_through(const Reading &reading);
  bool name(uint64_t address);
  void tell(KeptSymbol symbol);

  pid_t pid_;
  uint64_t start_;
  profile::Interval last_reading_;
  uint64_t last_change_;
  uint64_t last_snapshot_ = 0;  // if the file has been rewritten, when the one before was read
  SymbolSink &sink_;
  std::vector<uint64_t> fresh_hits_;
  std::unordered_set<uint64_t> quiet_hits_;
  std::set<uint64_t> nameless_;
  std::deque<Reading> backlog_;
  profile::AddressSpace<Code> table_;
  std::vector<KeptSymbol> told_;
  uint32_t era_ = 1;  // forget_told() begins another
  bool has_ever_told_ = false, has_ended_ = false;
  size_t backlog_bytes_ = 0, name_bytes_ = 0, told_bytes_ = 0;
};

}  // namespace tare::cli::sampling::naming
