#include "diff/comparison.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "inference/change.h"
#include "report/batches.h"
#include "report/notes.h"
#include "support/errors.h"
#include "support/text.h"

namespace tare::cli::diff {
namespace {

bool is_same_place(const std::string &one, const std::string &other) {
  struct stat a {};
  struct stat b {};
  return stat(one.c_str(), &a) == 0 && stat(other.c_str(), &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

std::string batch_before(const report::Folder &folder, const std::string &choice) {
  const std::vector<report::Batch> batches = report::sort_into_batches(folder.runs);
  const size_t later = report::choose_batch(batches, choice, folder.location);
  if (later > 0) return batches[later - 1].id;
  throw Error(fmt::format("\"{}\" holds no earlier run to compare with. Name a second folder.",
                          folder.location));
}

// Each as a folder of its own. "all" adds the runs up into one, and a repeat's id picks it alone.
std::vector<report::Folder> repeats_in(const report::Folder &folder, const std::string &choice) {
  if (choice == "all") return {folder};
  const std::vector<report::Batch> batches = report::sort_into_batches(folder.runs);
  std::vector<report::Folder> repeats;
  for (const size_t run : batches[report::choose_batch(batches, choice, folder.location)].runs) {
    repeats.push_back({folder.location, {folder.runs[run]}, folder.skipped});
    if (folder.runs[run].id == choice) return {repeats.back()};
  }
  return repeats;
}

}  // namespace

double Difference::percent() const {
  return inference::percent_change(a->value, b->value);
}

bool Difference::within_noise() const {
  return amount() != 0 && std::abs(amount()) <= a->noise + b->noise;
}

bool Difference::estimated() const {
  return std::max(a->status, b->status) == report::Status::estimated;
}

Comparison::Comparison(const Source &a, const Source &b, judge::Basis basis)
    : measurements_(2, basis) {
  const report::Folder folder = report::survey(a.location);
  report::require_runs(folder);
  // A folder that is named twice is compared with itself if it has only one batch.
  const bool shared = b.location.empty() || (is_same_place(a.location, b.location) &&
                                             report::sort_into_batches(folder.runs).size() > 1);
  std::string run_a(trim(a.run));
  const std::string run_b(trim(b.run));
  if (run_a.empty()) run_a = shared ? batch_before(folder, run_b) : "latest";
  sides_.reserve(2);
  add_side(folder, run_a);
  add_side(shared ? folder : report::survey(b.location), run_b);
}

void Comparison::add_side(const report::Folder &folder, const std::string &choice) {
  report::require_runs(folder);
  const size_t side = sides_.size();
  std::optional<report::Report> example;
  std::vector<std::string> runs;
  for (const report::Folder &repeat : repeats_in(folder, choice)) {
    report::Report report = report::load(repeat, "all");
    measurements_.add_run(side);
    measurements_.add_regions(side, report);
    runs.insert(runs.end(), report.runs.begin(), report.runs.end());
    if (!example || report::notes_on(report).size() > report::notes_on(*example).size()) {
      example.emplace(std::move(report));
    }
  }
  const std::set<std::string> chosen(runs.begin(), runs.end());
  for (const report::Run &run : folder.runs) {
    if (!chosen.count(run.id)) example->other_runs.push_back(run.id);
  }
  sides_.push_back({std::move(*example), runs});
}

Difference Comparison::difference(PathId path, size_t event) const {
  const auto median_of = [&](size_t side) {
    const std::vector<judge::Figure> figures = measurements_.figures(side, path, event);
    return figures.empty() ? std::nullopt : std::optional(judge::typical(figures));
  };
  return {median_of(before), median_of(after)};
}

// Every run has the elapsed time, unasked. Where there is no PMU, so it has context switches.
std::vector<size_t> Comparison::events_asked_for() const {
  const std::vector<std::string> names = measurements_.event_names();
  if (names.size() == 1) return {report::elapsed_event};
  const std::vector<std::string> unasked = {"elapsed", "task-clock", "context-switches"};
  std::vector<size_t> events(names == unasked ? 1 : names.size() - 1);
  std::iota(events.begin(), events.end(), size_t{1});
  return events;
}

}  // namespace tare::cli::diff
