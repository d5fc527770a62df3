// A recording in memory, by thread, with its addresses looked up.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "profile/code.h"
#include "profile/interval.h"
#include "profile/recording.h"

namespace tare::cli::profile {

struct Sample {
  uint64_t time;
  uint64_t period;
  uint64_t tag;
  Index place;
  Index user_place;  // `place`, or for a sample in the kernel what entered it; may be `none`
  Index stack;
  uint32_t flags;  // enum tare_record_flag
};

struct Absence : Interval {
  bool preempted;
};

// A budget changes how often page faults are sampled.
struct FaultSampling : Interval {
  uint64_t period;  // 0 if they were not
};

// A stretch of one thread's time between two marks of a request.
struct Segment : Interval {
  enum class Closing : uint8_t { end, pause, unknown };

  uint64_t id;
  Index thread;
  bool resumed;
  Closing closing;
};

// Its lists are in order of time.
struct Thread {
  int pid;
  int tid;
  std::string name;
  std::vector<Sample> samples, faults;
  std::vector<Absence> absences;  // from any CPU
};

// What a sample says of the data that it touched. Each of the first three may be 0 for unknown.
struct Access {
  uint64_t address, source, latency;
  uint64_t period;
  Index function;
};

// Marks and switches may far outnumber samples, and only requests need them.
enum class Scope : uint8_t { samples, requests };

struct Profile {
  Profile(const std::string &path, Scope scope);

  Recording recording;
  Code code;
  std::vector<Thread> threads;
  std::vector<Segment> segments;
  std::vector<Interval> losses;                          // of any thread's records; disjoint
  std::unordered_map<int, std::vector<Interval>> drops;  // of marks, by process; disjoint
  std::vector<FaultSampling> fault_sampling;             // in order and disjoint
  std::vector<std::string> recorder_notes;
  std::vector<Access> accesses;

  // Counted from the records, since a recording that was cut short has stale totals.
  uint64_t samples = 0, weight = 0;
  uint64_t lost = 0, throttles = 0, unbalanced_marks = 0, dropped_marks = 0;

  // Whether there are samples of page faults, but from only a part of the run.
  bool has_partial_faults() const;

  const Function &function(Index index) const { return code.functions()[index]; }
  Index function_of(Index place) const { return code.places()[place].function; }
  // Time in the kernel goes to the program's function that entered it, where that is known.
  Index owner_of(const Sample &sample) const {
    return function_of(sample.user_place == none ? sample.place : sample.user_place);
  }
  std::string binary_name(Index index) const {
    return code.binary(function(index).binary).short_name();
  }
};

}  // namespace tare::cli::profile
