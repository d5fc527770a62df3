// The two sides of `tare diff`: each a run, or the repeats of one `tare run -r`.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "judge/measurements.h"

namespace tare::cli::diff {

using report::PathId;

constexpr size_t before = 0, after = 1;

struct Source {
  std::string location;
  std::string run;  // as for --run, or empty
};

// The medians of the two sides.
struct Difference {
  std::optional<judge::Figure> a, b;  // nothing where a side lacks the path

  // Whether both have the whole count.
  bool known() const { return a && b && a->is_whole() && b->is_whole(); }
  // These need known().
  double amount() const { return b->value - a->value; }
  double percent() const;
  bool within_noise() const;
  bool estimated() const;
};

class Comparison {
 public:
  struct Side {
    // The repeat with the most notes. Its `other_runs` are the runs that were not compared.
    report::Report example;
    std::vector<std::string> runs;
  };

  // Without a location, `b` is in `a`'s folder.
  Comparison(const Source &a, const Source &b, judge::Basis basis);

  const judge::Measurements &measurements() const { return measurements_; }
  const Side &side(size_t index) const { return sides_[index]; }
  Difference difference(PathId path, size_t event) const;

  // What a bare threshold judges if -e names nothing.
  std::vector<size_t> events_asked_for() const;

 private:
  void add_side(const report::Folder &folder, const std::string &choice);

  judge::Measurements measurements_;
  std::vector<Side> sides_;
};

}  // namespace tare::cli::diff
