// Two reports, matched by call path and by event.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/load.h"

namespace tare::cli::diff {

using report::PathId;

// A net count, in the event's unit.
struct Figure {
  double value = 0;
  double noise = 0;
  report::Status status = report::Status::not_counted;
};

struct Change {
  std::optional<Figure> before;  // nothing where a run lacks the path
  std::optional<Figure> after;
  bool has_calls = false;  // that finished, in either run

  // Whether both runs have the whole count.
  bool known() const;
  // These need known(). The percentage is infinite for a rise from 0.
  double difference() const { return after->value - before->value; }
  double percent() const;
  bool within_noise() const;
  bool estimated() const;
};

struct Basis {
  bool exclusive = false;
  bool per_call = false;
};

class Comparison {
 public:
  enum Side : uint8_t { before, after };

  Comparison(report::Report first, report::Report second, Basis basis);

  const report::Report &report(Side side) const { return sides_[side].report; }
  Basis basis() const { return basis_; }
  const report::CallTree &tree() const { return tree_; }
  const std::vector<std::string> &event_names() const { return event_names_; }
  const std::string &unit(size_t event) const { return units_[event]; }

  // Null if that run lacks the path.
  const report::Tally *tally(Side side, PathId path) const;
  Change change(PathId path, size_t event) const;
  bool counts(Side side, size_t event) const;

  // The longer of the two runs' times, for CallTree::in_order().
  std::vector<double> weights() const;

 private:
  struct Run {
    report::Report report;
    std::vector<PathId> paths;                  // its own, by the comparison's
    std::vector<std::optional<size_t>> events;  // likewise
  };

  void join(Run &run);
  std::optional<Figure> figure(Side side, PathId path, size_t event) const;

  Run sides_[2];
  Basis basis_;
  report::CallTree tree_;
  std::vector<std::string> event_names_;
  std::vector<std::string> units_;
};

}  // namespace tare::cli::diff
