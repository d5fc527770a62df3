#include "diff/comparison.h"

#include <strings.h>

#include <algorithm>
#include <cmath>

namespace tare::cli::diff {
namespace {

// Case matters only in modifiers, where h is not H.
bool is_same_event(const std::string &a, const std::string &b) {
  const size_t name = std::min(a.find_first_of(":/"), a.size());
  return a.size() == b.size() && strncasecmp(a.c_str(), b.c_str(), name) == 0 &&
         a.compare(name, a.size(), b, name) == 0;
}

}  // namespace

using report::no_path;
using report::Status;

bool Change::known() const {
  return before && after && std::max(before->status, after->status) <= Status::estimated;
}

double Change::percent() const {
  if (before->value == 0) return after->value == 0 ? 0 : HUGE_VAL;
  return difference() * 100 / before->value;
}

bool Change::within_noise() const {
  return difference() != 0 && std::abs(difference()) <= before->noise + after->noise;
}

bool Change::estimated() const {
  return before->status == Status::estimated || after->status == Status::estimated;
}

Comparison::Comparison(report::Report first, report::Report second, Basis basis)
    : sides_{{std::move(first), {}, {}}, {std::move(second), {}, {}}}, basis_(basis) {
  for (Run &run : sides_) join(run);
  for (Run &run : sides_) {
    run.paths.resize(tree_.size(), no_path);
    run.events.resize(event_names_.size());
  }
}

void Comparison::join(Run &run) {
  const report::RegionProfile &profile = run.report.profile;
  std::vector<PathId> joined;
  for (PathId path = 0; path < profile.tree.size(); path++) {
    const PathId parent = profile.tree.parent(path);
    joined.push_back(
        tree_.child(parent == no_path ? no_path : joined[parent], profile.tree.name(path)));
    run.paths.resize(tree_.size(), no_path);
    run.paths[joined.back()] = path;
  }
  for (size_t event = 0; event < profile.events.size(); event++) {
    const report::Event &facts = profile.events[event];
    const auto index = static_cast<size_t>(std::find_if(event_names_.begin(), event_names_.end(),
                                                        [&facts](const std::string &name) {
                                                          return is_same_event(name, facts.name);
                                                        }) -
                                           event_names_.begin());
    if (index == event_names_.size()) {
      event_names_.push_back(facts.name);
      units_.emplace_back();
    }
    if (units_[index].empty()) units_[index] = facts.unit;
    run.events.resize(event_names_.size());
    run.events[index] = event;
  }
}

const report::Tally *Comparison::tally(Side side, PathId path) const {
  const PathId own = sides_[side].paths[path];
  return own == no_path ? nullptr : &report(side).profile.totals[own];
}

bool Comparison::counts(Side side, size_t event) const {
  const std::optional<size_t> own = sides_[side].events[event];
  return own && report(side).profile.events[*own].counting_threads > 0;
}

std::optional<Figure> Comparison::figure(Side side, PathId path, size_t event) const {
  const report::Tally *totals = tally(side, path);
  if (!totals) return {};
  const std::optional<size_t> own = sides_[side].events[event];
  if (!own) return Figure();
  const report::Value value = totals->value(*own);
  const report::Amount amount = basis_.exclusive ? value.exclusive : value.inclusive;
  if (!amount.counted()) return Figure();
  const double scale = report(side).profile.events[*own].scale;
  const double calls = basis_.per_call ? static_cast<double>(totals->calls()) : 1;
  return Figure{static_cast<double>(amount.net) * scale / calls, amount.noise * scale / calls,
                amount.status};
}

Change Comparison::change(PathId path, size_t event) const {
  const auto has_calls = [&](Side side) { return tally(side, path) && tally(side, path)->calls(); };
  return {figure(before, path, event), figure(after, path, event),
          has_calls(before) || has_calls(after)};
}

std::vector<double> Comparison::weights() const {
  std::vector<double> longer(tree_.size());
  for (const Run &run : sides_) {
    const std::vector<double> own = run.report.profile.weights();
    for (PathId path = 0; path < tree_.size(); path++) {
      if (run.paths[path] != no_path) longer[path] = std::max(longer[path], own[run.paths[path]]);
    }
  }
  return longer;
}

}  // namespace tare::cli::diff
