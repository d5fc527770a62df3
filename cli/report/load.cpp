#include "report/load.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <set>
#include <tuple>

#include "report/metric_choice.h"
#include "report/notes.h"
#include "report/papi_files.h"
#include "report/region_files.h"
#include "support/errors.h"

namespace tare::cli::report {
namespace {

// Adds the events whose rates the profile's metrics need, and says whether any was new.
bool add_rate_events(const RegionProfile &profile, const std::vector<std::string> &lists,
                     std::set<std::string> &names) {
  if (profile.processes.empty()) return false;
  const size_t before = names.size();
  const auto add = [&](const std::vector<Metric> &metrics) {
    for (const Metric &metric : metrics) {
      for (const size_t event : metric.rate_events()) names.insert(profile.events[event].name);
    }
  };
  try {
    MetricChoice choice(profile);
    add(choice.available());
    add(choice.named(lists));
  } catch (const Error &) {
    return names.size() > before;  // a later process may define the name, or else Contents throws
  }
  return names.size() > before;
}

RegionProfile without_paths(const Record &record) {
  RegionProfile profile;
  profile.add({record.process, 0, record.threads, {}, {}, {}}, {});
  return profile;
}

// The first process tells which rates to keep, as the others nearly always have the same metrics.
void add_files(Report &report, const std::vector<const Process *> &processes,
               const std::map<const Process *, Lifetime> &lifetimes,
               const std::vector<std::string> &metrics) {
  RegionProfile &profile = report.profile;
  for (const Process *process : processes) {
    std::optional<RegionFile> file;
    OwnedRecord json;
    try {
      if (is_papi_file(process->file)) {
        read_papi_file(*process, json);
      } else {
        file.emplace(process->file);
      }
    } catch (const Error &error) {  // it has changed since the survey, or that read only its head
      report.skipped.push_back({process->file, error.what(), false});
      continue;
    }
    const Record record = file ? file->record() : std::move(json.record);
    if (profile.processes.empty()) {
      add_rate_events(without_paths(record), metrics, profile.rate_events);
    }
    profile.add(record, lifetimes.at(process));
  }
}

}  // namespace

Folder survey(const std::string &location) {
  Inventory inventory = take_inventory(location);
  return {location, sort_into_runs(std::move(inventory.processes)), std::move(inventory.skipped)};
}

bool has_run(const std::string &location, const std::string &id) {
  try {
    const std::vector<Run> runs = survey(location).runs;
    return std::any_of(runs.begin(), runs.end(), [&id](const Run &run) { return run.id == id; });
  } catch (const Error &) {
    return false;
  }
}

void require_runs(const Folder &folder) {
  if (!folder.runs.empty()) return;
  if (folder.skipped.size() == 1 && folder.skipped[0].file == folder.location) {
    throw Error(fault_of(folder.skipped[0]));  // one file, which may not be meant for regions
  }
  std::string message = fmt::format("\"{}\" holds no regions that can be read.", folder.location);
  for (const std::string &note : notes_on_files(folder.skipped)) message += '\n' + note;
  throw Error(message + "\nMark regions with <tare/region.h>, and use `tare run -- COMMAND`.");
}

Report load(const Folder &folder, const std::string &choice, Split split, bool flat,
            const std::vector<std::string> &metrics) {
  require_runs(folder);
  const std::vector<size_t> chosen = choose_runs(folder.runs, choice, folder.location);
  Report report{folder.location, {}, {}, folder.skipped, RegionProfile(split, flat), {}};
  std::vector<const Run *> runs;
  std::vector<const Process *> processes;
  for (size_t i = 0; i < folder.runs.size(); i++) {
    const bool wanted = std::binary_search(chosen.begin(), chosen.end(), i);
    (wanted ? report.runs : report.other_runs).push_back(folder.runs[i].id);
    if (!wanted) continue;
    runs.push_back(&folder.runs[i]);
    for (const Process &process : folder.runs[i].processes) processes.push_back(&process);
  }
  std::stable_sort(processes.begin(), processes.end(),
                   [](const Process *a, const Process *b) { return a->rank < b->rank; });

  const std::map<const Process *, Lifetime> lifetimes = lifetimes_of(runs);
  add_files(report, processes, lifetimes, metrics);
  // A later process brought a metric that the first one lacked.
  while (add_rate_events(report.profile, metrics, report.profile.rate_events)) {
    RegionProfile again(split, flat);
    again.rate_events = report.profile.rate_events;
    report.profile = std::move(again);
    report.skipped = folder.skipped;
    add_files(report, processes, lifetimes, metrics);
  }
  if (report.profile.processes.empty()) require_runs({folder.location, {}, report.skipped});
  // Whoever names one file asks for that process alone.
  std::error_code unknown;
  if (!std::filesystem::is_regular_file(folder.location, unknown)) {
    report.missing_ranks = missing_ranks(runs);
  }
  if (!report.missing_ranks.empty() || report.profile.dropped.any() ||
      report.profile.processes.size() < processes.size()) {
    for (PathSums &total : report.profile.totals) total.doubt();
  }
  return report;
}

}  // namespace tare::cli::report
