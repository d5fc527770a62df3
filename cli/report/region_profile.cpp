#include "report/region_profile.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "report/flat_record.h"
#include "report/teams.h"
#include "support/errors.h"
#include "support/text.h"

namespace tare::cli::report {
namespace {

// Where a thread's column goes in the profile.
struct Placement {
  size_t column;
  size_t event;
  double factor;  // hosts may count one event in steps of different size
  bool machine_wide;
  bool keeps_rate;
};

// Where a record's threads go.
struct RecordLayout {
  size_t first_member;
  std::vector<std::vector<Placement>> placements;  // by thread
};

size_t event_of(RegionProfile &profile, const tare_region_column &column) {
  for (size_t i = 0; i < profile.events.size(); i++) {
    if (profile.events[i].name == column.name) return i;
  }
  Event &event = profile.events.emplace_back();
  event.name = column.name;
  event.unit = column.unit;
  event.scale = std::isfinite(column.scale) && column.scale > 0 ? column.scale : 1;
  return profile.events.size() - 1;
}

void add_stored_metric(RegionProfile &profile, const tare_region_column &column, size_t threads) {
  std::vector<StoredMetric> &all = profile.stored_metrics;
  auto known = std::find_if(all.begin(), all.end(), [&column](const StoredMetric &each) {
    return each.name == column.name;
  });
  if (known == all.end()) known = all.insert(known, {column.name, column.unit, column.cause});
  known->threads += threads;
  known->differs = known->differs || known->formula != column.cause;
}

std::vector<Placement> add_thread(RegionProfile &profile, const ThreadRecord &thread) {
  const size_t threads = 1 + thread.facts.other_threads;
  profile.threads += threads;
  profile.dropped.too_deep += thread.facts.too_deep;
  profile.dropped.too_long += thread.facts.too_long;
  profile.dropped.too_many += thread.facts.too_many;

  std::vector<Placement> placements;
  for (size_t i = 0; i < thread.columns.size(); i++) {
    const tare_region_column &column = thread.columns[i];
    if (column.flags & TARE_COLUMN_METRIC) {
      add_stored_metric(profile, column, threads);
      continue;
    }
    const size_t index = event_of(profile, column);
    const auto repeats = [index](const Placement &earlier) { return earlier.event == index; };
    if (std::any_of(placements.begin(), placements.end(), repeats)) continue;
    Event &event = profile.events[index];
    if (*column.cause) {
      event.causes[column.cause] += threads;
    } else if ((event.counting_threads += threads) == threads) {
      // A thread that could not open the event did not learn its unit.
      event.unit = column.unit;
      if (std::isfinite(column.scale) && column.scale > 0) event.scale = column.scale;
    }
    const bool machine_wide = column.flags & TARE_COLUMN_MACHINE_WIDE;
    event.machine_wide = event.machine_wide || machine_wide;
    const double factor = column.scale / event.scale;
    const bool is_wanted = profile.rate_events.count(event.name) != 0;
    placements.push_back({i, index, factor, machine_wide, is_wanted && !machine_wide});
    if (*column.cause) continue;
    event.own_cost.add(column.own_cost * factor);
    event.pair_cost.add(column.pair_cost * factor);
  }
  return placements;
}

tare_region_value rescaled(tare_region_value value, double factor) {
  if (factor == 1) return value;
  for (int64_t *count : {&value.raw, &value.raw_exclusive, &value.net, &value.net_exclusive,
                         &value.minimum, &value.maximum}) {
    const double scaled = static_cast<double>(*count) * factor;
    *count = scaled >= 0 && scaled < 0x1p63 ? std::llround(scaled) : TARE_MISSING;
  }
  value.noise *= factor;
  return value;
}

// Gives the member of the record's first thread.
size_t add_members(RegionProfile &profile, const Record &record) {
  const size_t process = profile.processes.size() - 1, first = profile.members.size();
  if (profile.split == Split::thread) {
    for (const ThreadRecord &thread : record.threads) {
      profile.members.push_back({process, thread.facts.id, thread.facts.other_threads > 0});
    }
  } else if (profile.split == Split::rank) {
    const int32_t rank = record.process.rank;
    if (rank >= 0 && process > 0 && profile.processes[process - 1].rank == rank) return first - 1;
    profile.members.push_back({process, 0});
  }
  return first;
}

// Members come almost in order, so the search from the end is short.
PathSums &share_of(std::vector<Share> &shares, size_t member) {
  auto at = shares.end();
  while (at != shares.begin() && (at - 1)->member >= member) --at;
  if (at == shares.end() || at->member != member) at = shares.insert(at, {member, {}});
  return at->sums;
}

// A time within the noise of the marks would give a rate without bound.
Contribution contribution_of(const Record &record, const PathRecord &path, TimeRange life,
                             size_t events) {
  const tare_region_value &elapsed = *record.values[path.first_value];
  return {path.facts, static_cast<double>(std::max<int64_t>(elapsed.raw, 1)),
          std::max(static_cast<double>(elapsed.net), elapsed.noise), life, events};
}

std::vector<PathId> add_to_tree(RegionProfile &profile, const Record &record) {
  std::vector<PathId> ids;
  ids.reserve(record.paths.size());
  const auto id_of = [&ids](int64_t path) {
    return path < 0 ? no_path : ids.at(static_cast<size_t>(path));
  };
  for (const PathRecord &path : record.paths) {
    ids.push_back(profile.tree.child(id_of(path.facts.parent), path.facts.name));
  }
  profile.totals.resize(profile.tree.size());
  if (profile.split != Split::none) profile.shares.resize(profile.tree.size());
  for (const tare_region_mistake &mistake : record.mistakes) {
    profile.unmatched_ends[{mistake.name, id_of(mistake.inside)}] += mistake.count;
  }
  return ids;
}

RecordLayout add_threads(RegionProfile &profile, const Record &record) {
  RecordLayout layout{add_members(profile, record), {}};
  layout.placements.reserve(record.threads.size());
  for (const ThreadRecord &thread : record.threads) {
    layout.placements.push_back(add_thread(profile, thread));
  }
  return layout;
}

void add_paths(RegionProfile &profile, const Record &record, const std::vector<double> &inner_noise,
               const RecordLayout &layout, const Lifetime &lifetime) {
  const std::vector<PathId> ids = add_to_tree(profile, record);
  std::vector<PathSums *> targets;
  const auto targets_of = [&](size_t i) -> const std::vector<PathSums *> & {
    const tare_region_path &path = record.paths[i].facts;
    targets = {&profile.totals[ids[i]]};
    if (profile.split == Split::none) return targets;
    const bool by_thread = profile.split == Split::thread;
    targets.push_back(
        &share_of(profile.shares[ids[i]], layout.first_member + (by_thread ? path.thread : 0)));
    if (by_thread && path.other_threads) targets.back()->pool();
    return targets;
  };

  for (size_t i = 0; i < ids.size(); i++) {
    const auto &[path, first] = record.paths[i];
    if (is_only_borrowed(path)) continue;
    profile.has_bytes = profile.has_bytes || path.bytes > 0;
    const Contribution from =
        contribution_of(record, record.paths[i], lifetime.life, profile.events.size());
    const tare_region_thread &thread = record.threads[path.thread].facts;
    for (PathSums *sums : targets_of(i)) {
      sums->add_calls(from);
      if (Dropped{thread.too_deep, thread.too_long, thread.too_many, record.unsaved}.any()) {
        sums->doubt();
      }
      for (const Placement &place : layout.placements[path.thread]) {
        const size_t at = first + place.column;
        const tare_region_value value = rescaled(*record.values[at], place.factor);
        sums->add_value(from, place.event, value, inner_noise[at] * place.factor,
                        place.machine_wide ? std::optional(lifetime.overlap) : std::nullopt);
        if (place.keeps_rate) sums->add_rate(from, place.event, value);
      }
    }
  }
  for (size_t i = 0; i < ids.size(); i++) {
    if (is_only_borrowed(record.paths[i].facts)) continue;
    for (PathSums *sums : targets_of(i)) sums->end_process(lifetime.life);
  }
}

Amount rescaled(Amount amount, double factor) {
  if (factor == 1) return amount;
  const double net = static_cast<double>(amount.net) * factor;
  if (!(net >= 0 && net < 0x1p63)) return {};
  return {std::llround(net), std::llround(net), amount.noise * factor, amount.status};
}

// Where add_paths() has put each path. One inside its own name has no place in a flat profile, as
// the outer one has its counts already.
std::vector<PathId> find_in_tree(RegionProfile &profile, const Record &record) {
  std::vector<PathId> ids;
  ids.reserve(record.paths.size());
  const auto facts_of = [&record](int64_t path) -> const tare_region_path & {
    return record.paths[static_cast<size_t>(path)].facts;
  };
  for (const auto &[path, first] : record.paths) {
    int64_t outer = path.parent;
    while (profile.flat && outer >= 0 &&
           (std::string_view(facts_of(outer).name) != path.name ||
            is_only_borrowed(facts_of(outer)) != is_only_borrowed(path))) {
      outer = facts_of(outer).parent;
    }
    const PathId parent = outer < 0 ? no_path : ids[static_cast<size_t>(outer)];
    ids.push_back(profile.flat && outer >= 0 ? no_path : profile.tree.child(parent, path.name));
  }
  return ids;
}

void add_waits(RegionProfile &profile, const Record &record, const std::vector<Amount> &waits,
               const RecordLayout &layout) {
  if (waits.empty() || profile.split != Split::thread) return;
  const std::vector<PathId> ids = find_in_tree(profile, record);
  for (size_t i = 0; i < ids.size(); i++) {
    const auto &[path, first] = record.paths[i];
    if (ids[i] == no_path || !path.calls || waits[first].raw == 0) continue;
    PathSums &sums = share_of(profile.shares[ids[i]], layout.first_member + path.thread);
    for (const Placement &place : layout.placements[path.thread]) {
      sums.add_waits(place.event, rescaled(waits[first + place.column], place.factor));
    }
  }
}

void add_worker_counts(RegionProfile &profile, const Record &record,
                       const std::vector<Amount> &worker_counts, const RecordLayout &layout) {
  if (worker_counts.empty()) return;
  const std::vector<PathId> ids = find_in_tree(profile, record);
  std::map<PathId, std::set<size_t>> callers, workers;
  for (size_t i = 0; i < ids.size(); i++) {
    if (record.paths[i].facts.calls) callers[ids[i]].insert(record.paths[i].facts.thread);
  }
  for (size_t i = 0; i < ids.size(); i++) {
    const auto &[path, first] = record.paths[i];
    if (ids[i] == no_path || !path.borrowed) continue;
    const bool has_caller = callers.count(ids[i]) > 0;
    // Nothing tells what a thread counted in its own calls from what it did under another's.
    const bool is_known = has_caller && !callers[ids[i]].count(path.thread);
    const bool is_new = workers[ids[i]].insert(path.thread).second;
    const auto threads = static_cast<uint32_t>(1 + record.threads[path.thread].facts.other_threads);
    std::vector<PathSums *> targets = {&profile.totals[ids[i]]};
    if (profile.split == Split::rank && has_caller) {
      targets.push_back(&share_of(profile.shares[ids[i]], layout.first_member));
    }
    for (PathSums *sums : targets) {
      if (is_new) sums->add_workers(threads);
      for (const Placement &place : layout.placements[path.thread]) {
        if (place.machine_wide) continue;
        const Amount &counts = worker_counts[first + place.column];
        sums->add_worker_counts(place.event, is_known ? rescaled(counts, place.factor) : Amount());
      }
    }
  }
}

void add_mpi_time(RegionProfile &profile, const Record &record) {
  std::optional<MpiTime> time = mpi_time_of(record);
  if (!time) return;
  const int32_t rank = record.process.rank;
  std::vector<MpiTime> &times = profile.mpi_times;
  if (rank >= 0 && !times.empty() && profile.processes[times.back().process].rank == rank) {
    return times.back().add(*time);
  }
  time->process = profile.processes.size() - 1;
  times.push_back(*time);
}

std::optional<size_t> index_of(const std::vector<std::string> &known, const std::string &name) {
  auto at = std::find(known.begin(), known.end(), name);
  if (at == known.end()) {
    at = std::find_if(known.begin(), known.end(), [&name](const std::string &other) {
      return strcasecmp(other.c_str(), name.c_str()) == 0;
    });
  }
  return at == known.end() ? std::nullopt : std::optional<size_t>(at - known.begin());
}

}  // namespace

const char *split_name(Split split) {
  return split == Split::rank ? "rank" : "thread";
}

void Mean::add(double figure) {
  if (!std::isfinite(figure)) return;
  sum += figure;
  count++;
}

std::optional<double> Mean::get() const {
  return count ? std::optional(sum / static_cast<double>(count)) : std::nullopt;
}

RegionProfile::RegionProfile(Split by, bool by_name) : split(by), flat(by_name), events(1) {
  events[elapsed_event].name = "elapsed";
  events[elapsed_event].unit = "ns";
}

void RegionProfile::add(const Record &record, const Lifetime &lifetime) {
  processes.push_back(record.process);
  dropped.unsaved += record.unsaved;
  add_mpi_time(*this, record);
  const RecordLayout layout = add_threads(*this, record);
  if (flat) {
    const FlatRecord merged(record);
    add_paths(*this, merged.record, merged.inner_noise, layout, lifetime);
  } else {
    add_paths(*this, record, inner_noise_of(record), layout, lifetime);
  }
  const TeamCounts counts = team_counts_of(record);
  add_waits(*this, record, counts.waits, layout);
  add_worker_counts(*this, record, counts.worker_counts, layout);
}

std::vector<double> RegionProfile::weights() const {
  std::vector<double> all;
  all.reserve(totals.size());
  for (const PathSums &sums : totals) {
    all.push_back(static_cast<double>(sums.value(elapsed_event).inclusive.net));
  }
  return all;
}

size_t find_event(const std::vector<std::string> &known, const std::string &typed) {
  const std::string name(trim(typed));
  if (const std::optional<size_t> index = index_of(known, name)) return *index;
  throw UsageError(fmt::format("\"{}\" was not measured.{}\nThese were: {}.", name,
                               did_you_mean(name, known), join(known, ", ")));
}

std::vector<size_t> find_events(const std::vector<std::string> &known,
                                const std::vector<std::string> &lists) {
  std::vector<size_t> found;
  const auto keep = [&found](size_t index) {
    if (std::find(found.begin(), found.end(), index) == found.end()) found.push_back(index);
  };
  for (const std::string &list : lists) {
    // A name such as cpu/event=0x3c,umask=1/ has commas of its own.
    if (const std::optional<size_t> whole = index_of(known, std::string(trim(list)))) {
      keep(*whole);
      continue;
    }
    for (const std::string_view name : split(list, ',')) {
      if (!trim(name).empty()) keep(find_event(known, std::string(name)));
    }
  }
  if (!found.empty()) return found;
  found.resize(known.size());
  std::iota(found.begin(), found.end(), size_t{0});
  return found;
}

}  // namespace tare::cli::report
