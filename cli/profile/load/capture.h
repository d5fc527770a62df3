// The first stage of a report: a recording in memory, by thread, with places and no names.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "profile/load/code.h"
#include "profile/load/coverage.h"
#include "profile/load/interval.h"
#include "profile/load/kinds.h"
#include "profile/load/recording.h"

namespace tare::cli::profile {

struct Sample {
  uint64_t time;
  uint64_t period;
  // The period. A sample of the main event also carries its share of the gaps beside it.
  uint64_t weight;
  uint64_t tag;
  Index place;
  // The same as `place`, except in the kernel: there it is the user code that entered the kernel,
  // or `none`.
  Index user_place;
  Index stack;
  uint32_t flags;  // enum tare_record_flag
};

// Whether a binary only stands for the callers that a stack lacks.
inline bool is_missing_callers(Index binary) {
  return binary == Code::too_deep || binary == Code::not_unwound;
}

struct OffCpu : Interval {
  bool preempted;
};

// A budget changes how often page faults are sampled.
struct FaultSampling : Interval {
  uint64_t period;  // 0 if they were not
};

// A moment at which a thread began, resumed, paused or ended a request. It comes from a mark or
// from a probe.
struct Edge {
  // After `missing`, the request that was open has no known end.
  enum class Type : uint8_t { begin, resume, end, pause, missing };

  uint64_t time;
  uint64_t id;
  Type type;
  Index kind = none;  // given to the request before the next edge; an index into Capture::kinds
};

// A time off the CPU that has a wait record or a stack. It may lie where switches were not
// recorded.
struct Wait : OffCpu {
  Index stack = none, waker_stack = none;
  // The thread that woke it or took its CPU; 0 and `none` for what is not known.
  int other_pid = 0, other_tid = 0;
  Index other_name = none;  // an index into Capture::other_names
};

// A thread's exact counts for requests. There is one set of values for each stretch of a request,
// and `times` holds the ends of those stretches.
struct RequestCounts {
  std::vector<uint64_t> times;
  std::vector<int64_t> values;  // for each time, one for each of Capture::counted_events
};

// What a thread had used since it started.
struct UsageReading {
  uint64_t time;
  uint64_t cpu_ns, waits, preemptions, faults;
};

// Its lists are in order of time.
struct Thread {
  int pid;
  int tid;
  std::string name;
  std::vector<Sample> samples, faults;
  std::vector<Sample> user_states;    // where the thread was in user mode; they have no weight
  std::vector<OffCpu> off_cpu_times;  // from any CPU; none reaches into a time without switches
  std::vector<Edge> edges;
  std::vector<UsageReading> usage;  // with one of zeros at its start, if that was recorded
  std::vector<Wait> waits;          // disjoint
  RequestCounts counted;
};

// What a sample says of the data that it touched. Each of the first three may be 0 for unknown.
struct Access {
  uint64_t address, source, latency;
  uint64_t time, weight;
  Index place;
  bool in_kernel;
};

// Marks and switches may far outnumber samples, and only requests need them.
enum class Scope : uint8_t { samples, requests };

struct Capture {
  Capture(const std::string &path, Scope scope);
  Capture(const Capture &) = delete;
  Capture &operator=(const Capture &) = delete;

  Recording recording;
  Code code;
  Coverage coverage;
  std::vector<Thread> threads;
  std::vector<Interval> losses;                          // of any thread's records; disjoint
  std::vector<Interval> holes;                           // the losses that come from damaged chunks
  std::unordered_map<int, std::vector<Interval>> drops;  // of marks, by process; disjoint
  std::vector<FaultSampling> fault_sampling;             // in order and disjoint
  std::vector<std::string> recorder_notes;
  std::vector<Access> accesses;
  std::vector<Kind> kinds;
  std::vector<std::string> other_names, counted_events;

  // Counted from the records, since a recording that was cut short has stale totals.
  uint64_t samples = 0, weight = 0;
  uint64_t lost = 0, throttles = 0, unbalanced_marks = 0, dropped_marks = 0;

  // Whether there are samples of page faults, but from only a part of the run.
  bool has_partial_faults() const;
  // Whether probes made the requests, and not the program's own marks.
  bool has_probes() const { return recording.streams_for(TARE_ROLE_BEGINS) != 0; }
};

}  // namespace tare::cli::profile
