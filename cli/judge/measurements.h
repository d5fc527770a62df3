// The runs of two or more programs, matched by call path and by event.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/load.h"
#include "support/command_line.h"

namespace tare::cli::judge {

using report::PathId;

// Stands where a call path would, for what was measured of a whole command.
constexpr PathId whole_command = report::no_path;

// A net count, in the event's unit.
struct Figure {
  double value = 0;
  double noise = 0;
  report::Status status = report::Status::not_counted;
  bool at_most = false;  // the true value may be lower

  bool is_counted() const { return status != report::Status::not_counted; }
  bool is_whole() const { return status <= report::Status::estimated && !at_most; }
};

// The median of those that are counted, with the worst status of all.
Figure typical(const std::vector<Figure> &figures);

struct Event {
  std::string name;
  std::string unit;
  std::optional<double> slack;  // from slack_if_repeatable()
  bool of_whole_command = false;
  bool of_regions = false;
  bool was_counted = false;  // in some run
};

struct Basis {
  bool exclusive = false;
  bool per_call = false;
};

void declare_basis(CommandLine &line, Basis &basis);
// "net, inclusive, and sums over calls and threads".
std::string describe(Basis basis);

// A side is one program. The first, A, is the one that the others are compared with.
class Measurements {
 public:
  Measurements(size_t sides, Basis basis) : sides_(sides), basis_(basis) {}

  size_t add_event_of_whole_command(const std::string &name, const std::string &unit);

  // Begins a side's next run. The next two calls add figures to it.
  void add_run(size_t side);
  void add_regions(size_t side, const report::Report &report);
  void add_figure_of_whole_command(size_t side, size_t event, Figure figure);

  size_t sides() const { return sides_.size(); }
  size_t runs(size_t side) const { return sides_[side].runs.size(); }
  Basis basis() const { return basis_; }
  const report::CallTree &tree() const { return tree_; }
  const std::vector<Event> &events() const { return events_; }
  std::vector<std::string> event_names() const;

  // The whole command if it was measured, then the call paths as CallTree::in_order() has them.
  std::vector<PathId> paths(size_t limit = 0) const;
  bool applies(size_t event, PathId path) const;
  // Whether this side and A both have the path, and one of them has finished a call.
  bool can_compare(size_t side, PathId path) const;

  // One for each run, or none if the side lacks the path. A run that never got there counts 0.
  std::vector<Figure> figures(size_t side, PathId path, size_t event) const;
  // These are medians over the runs.
  std::optional<uint64_t> calls(size_t side, PathId path) const;
  size_t processes(size_t side) const;
  // Whether a process of some run left no record of its end, or left a region open.
  bool may_have_ended_early(size_t side) const;
  // What a pair of marks took, which tells how fast the machine was. 0 if it is unknown.
  double mark_ns(size_t side) const;

 private:
  struct Run {
    size_t processes = 0;
    double mark_ns = 0;
    bool may_lack_paths = false;
    bool may_have_ended_early = false;
  };
  // Each list ends with the last run that had anything for it.
  struct Path {
    std::vector<std::optional<uint64_t>> calls;  // by run
    std::vector<std::vector<Figure>> figures;    // by event, then by run
  };
  struct Side {
    std::vector<Run> runs;
    Path whole;
    std::vector<Path> paths;
  };

  size_t event_named(const std::string &name, const std::string &unit);
  const Path *find(size_t side, PathId path) const;

  std::vector<Side> sides_;
  Basis basis_;
  report::CallTree tree_;
  std::vector<Event> events_;
  std::vector<double> weights_;  // by path: its longest time in any run
};

// "A" for 0.
std::string label_of(size_t side);

}  // namespace tare::cli::judge
