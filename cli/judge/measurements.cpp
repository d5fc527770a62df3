#include "judge/measurements.h"

#include <fmt/format.h>

#include <algorithm>

#include "inference/change.h"
#include "judge/event_names.h"

namespace tare::cli::judge {
namespace {

template <typename Item>
Item &place_in(std::vector<Item> &list, size_t index) {
  if (index >= list.size()) list.resize(index + 1);
  return list[index];
}

template <typename Item, typename Number>
double median_by(const std::vector<Item> &items, Number Item::*member) {
  std::vector<double> values;
  values.reserve(items.size());
  for (const Item &item : items) values.push_back(static_cast<double>(item.*member));
  return values.empty() ? 0 : inference::median(values);
}

Figure figure_of(const report::PathSums &sums, size_t event, double scale, Basis basis) {
  const report::Value value = sums.value(event);
  const report::Amount amount = basis.exclusive ? value.exclusive : value.inclusive;
  if (!amount.counted()) return {};
  const double calls = basis.per_call ? static_cast<double>(sums.calls()) : 1;
  return {static_cast<double>(amount.net) * scale / calls, amount.noise * scale / calls,
          amount.status};
}

bool has_loose_ends(const report::RegionProfile &profile) {
  const auto did_not_exit = [](const report::Process &process) {
    return process.ending != report::Ending::exited;
  };
  const auto is_open = [](const report::PathSums &sums) { return sums.open() > 0; };
  return std::any_of(profile.processes.begin(), profile.processes.end(), did_not_exit) ||
         std::any_of(profile.totals.begin(), profile.totals.end(), is_open);
}

}  // namespace

Figure typical(const std::vector<Figure> &figures) {
  std::vector<Figure> counted;
  Figure all{0, 0, report::Status::exact};
  for (const Figure &figure : figures) {
    if (figure.is_counted()) counted.push_back(figure);
    all.status = std::max(all.status, std::min(figure.status, report::Status::partial));
  }
  if (counted.empty()) return {};
  all.value = median_by(counted, &Figure::value);
  all.noise = median_by(counted, &Figure::noise);
  all.at_most = median_by(counted, &Figure::at_most) > 0;
  return all;
}

void declare_basis(CommandLine &line, Basis &basis) {
  line.flag("--per-call", basis.per_call, "Compare the mean of a call, and not a region's total.");
  line.flag("--exclusive", basis.exclusive, "Leave out the regions inside each region.");
}

std::string describe(Basis basis) {
  return fmt::format("net, {}, and {}", basis.exclusive ? "exclusive" : "inclusive",
                     basis.per_call ? "means of a call" : "sums over calls and threads");
}

std::string label_of(size_t side) {
  return {static_cast<char>('A' + side)};
}

size_t Measurements::event_named(const std::string &name, const std::string &unit) {
  size_t index = 0;
  while (index < events_.size() && !differ_only_in_case(events_[index].name, name)) index++;
  if (index == events_.size()) events_.push_back({name, unit, slack_if_repeatable(name)});
  if (events_[index].unit.empty()) events_[index].unit = unit;
  return index;
}

size_t Measurements::add_event_of_whole_command(const std::string &name, const std::string &unit) {
  const size_t event = event_named(name, unit);
  events_[event].of_whole_command = true;
  return event;
}

void Measurements::add_run(size_t side) {
  sides_[side].runs.emplace_back();
}

void Measurements::add_figure_of_whole_command(size_t side, size_t event, Figure figure) {
  const size_t run = runs(side) - 1;
  Path &whole = sides_[side].whole;
  place_in(whole.calls, run) = 1;
  place_in(place_in(whole.figures, event), run) = figure;
  events_[event].was_counted |= figure.is_counted();
}

void Measurements::add_regions(size_t side, const report::Report &report) {
  const report::RegionProfile &profile = report.profile;
  const size_t run = runs(side) - 1;
  const auto is_lost = [](const report::SkippedFile &file) { return !file.foreign; };
  sides_[side].runs[run] = {profile.processes.size(),
                            profile.events[report::elapsed_event].pair_cost.get().value_or(0),
                            profile.dropped.any() || !report.missing_ranks.empty() ||
                                std::any_of(report.skipped.begin(), report.skipped.end(), is_lost),
                            has_loose_ends(profile)};

  std::vector<size_t> events;
  for (const report::Event &event : profile.events) {
    events.push_back(event_named(event.name, event.unit));
    events_[events.back()].of_regions = true;
    events_[events.back()].was_counted |= event.counting_threads > 0;
  }

  const std::vector<double> weights = profile.weights();
  std::vector<PathId> joined;
  for (PathId own = 0; own < profile.tree.size(); own++) {
    const PathId parent = profile.tree.parent(own);
    joined.push_back(
        tree_.child(parent == report::no_path ? parent : joined[parent], profile.tree.name(own)));
    double &weight = place_in(weights_, joined.back());
    weight = std::max(weight, weights[own]);
    Path &path = place_in(sides_[side].paths, joined.back());
    place_in(path.calls, run) = profile.totals[own].calls();
    for (size_t event = 0; event < events.size(); event++) {
      place_in(place_in(path.figures, events[event]), run) =
          figure_of(profile.totals[own], event, profile.events[event].scale, basis_);
    }
  }
}

std::vector<std::string> Measurements::event_names() const {
  std::vector<std::string> names;
  names.reserve(events_.size());
  for (const Event &event : events_) names.push_back(event.name);
  return names;
}

std::vector<PathId> Measurements::paths(size_t limit) const {
  std::vector<PathId> paths = tree_.in_order(weights_, limit);
  if (find(0, whole_command)) paths.insert(paths.begin(), whole_command);
  return paths;
}

bool Measurements::applies(size_t event, PathId path) const {
  return path == whole_command ? events_[event].of_whole_command : events_[event].of_regions;
}

const Measurements::Path *Measurements::find(size_t side, PathId path) const {
  const Side &own = sides_[side];
  if (path != whole_command && path >= own.paths.size()) return nullptr;
  const Path &found = path == whole_command ? own.whole : own.paths[path];
  return found.calls.empty() ? nullptr : &found;
}

bool Measurements::can_compare(size_t side, PathId path) const {
  const auto has_finished = [](const Path &found) {
    return std::any_of(found.calls.begin(), found.calls.end(),
                       [](std::optional<uint64_t> calls) { return calls.value_or(0) > 0; });
  };
  const Path *a = find(0, path), *b = find(side, path);
  return a && b && (has_finished(*a) || has_finished(*b));
}

std::vector<Figure> Measurements::figures(size_t side, PathId path, size_t event) const {
  const Path *found = find(side, path);
  if (!found) return {};
  std::vector<Figure> figures;
  if (event < found->figures.size()) figures = found->figures[event];
  figures.resize(runs(side));
  for (size_t run = 0; run < figures.size() && !basis_.per_call; run++) {
    const bool got_there = run < found->calls.size() && found->calls[run];
    if (!got_there && !sides_[side].runs[run].may_lack_paths) {
      figures[run].status = report::Status::exact;
    }
  }
  return figures;
}

std::optional<uint64_t> Measurements::calls(size_t side, PathId path) const {
  const Path *found = find(side, path);
  if (!found) return std::nullopt;
  std::vector<std::optional<uint64_t>> calls = found->calls;
  calls.resize(runs(side));
  std::sort(calls.begin(), calls.end());
  return calls[calls.size() / 2].value_or(0);
}

size_t Measurements::processes(size_t side) const {
  return static_cast<size_t>(median_by(sides_[side].runs, &Run::processes));
}

bool Measurements::may_have_ended_early(size_t side) const {
  const std::vector<Run> &all = sides_[side].runs;
  return std::any_of(all.begin(), all.end(),
                     [](const Run &run) { return run.may_have_ended_early; });
}

double Measurements::mark_ns(size_t side) const {
  return median_by(sides_[side].runs, &Run::mark_ns);
}

}  // namespace tare::cli::judge
