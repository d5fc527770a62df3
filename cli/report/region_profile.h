// Processes merged by call path. Every output is made from this alone.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "report/call_tree.h"
#include "report/jobs.h"
#include "report/mpi_time.h"
#include "report/path_sums.h"
#include "report/record.h"

namespace tare::cli::report {

enum class Split : uint8_t { none, rank, thread };

const char *split_name(Split split);

// A mean over the threads that have a figure.
struct Mean {
  double sum = 0;
  size_t count = 0;

  void add(double figure);
  std::optional<double> get() const;
};

struct Event {
  std::string name;
  std::string unit;
  double scale = 1;
  bool machine_wide = false;
  size_t counting_threads = 0;
  std::map<std::string, size_t> causes;  // why it was not counted, and in how many threads
  Mean own_cost;                         // in counts
  Mean pair_cost;
};

// A ratio or a rate that the program was asked for, as its own machine defined it.
struct StoredMetric {
  std::string name;
  std::string unit;
  std::string formula;  // of events' names
  size_t threads = 0;
  bool differs = false;  // between threads
};

// A rank or a thread. With Split::rank, a process that has no rank stands for itself.
struct Member {
  size_t process;        // the first, if a rank has several
  int32_t thread;        // the kernel's id, or 0 for a rank
  bool several = false;  // threads whose totals were added together
};

struct Share {
  size_t member;
  PathSums sums;
};

struct Dropped {
  uint64_t too_deep = 0;
  uint64_t too_long = 0;
  uint64_t too_many = 0;
  uint64_t unsaved = 0;

  bool any() const { return too_deep || too_long || too_many || unsaved; }
};

constexpr size_t elapsed_event = 0;

struct RegionProfile {
  explicit RegionProfile(Split by = Split::none, bool by_name = false);

  // The processes of a rank must be added one after the other.
  void add(const Record &record, const Lifetime &lifetime);

  // For CallTree::in_order().
  std::vector<double> weights() const;

  Split split;
  bool flat;  // paths are merged by their last name
  // The events whose rates are kept. Set it before add().
  std::set<std::string> rate_events;
  std::vector<Process> processes;
  size_t threads = 0;
  std::vector<Event> events;
  std::vector<StoredMetric> stored_metrics;
  bool has_bytes = false;
  CallTree tree;
  std::vector<PathSums> totals;  // by path
  std::vector<Member> members;
  std::vector<std::vector<Share>> shares;  // by path, then by member; empty with Split::none
  std::map<std::pair<std::string, PathId>, uint64_t> unmatched_ends;  // by name and open path
  Dropped dropped;
  std::vector<MpiTime> mpi_times;  // by rank
};

// The index of the name that `typed` spells in any case. Throws a UsageError if there is none.
size_t find_event(const std::vector<std::string> &known, const std::string &typed);
// The same for lists with commas, each index once; all indices if there are no lists.
std::vector<size_t> find_events(const std::vector<std::string> &known,
                                const std::vector<std::string> &lists);

}  // namespace tare::cli::report
