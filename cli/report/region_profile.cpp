#include "report/region_profile.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <cmath>
#include <numeric>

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

std::vector<Placement> add_thread(RegionProfile &profile, const ThreadRecord &thread) {
  const size_t threads = 1 + thread.facts.other_threads;
  profile.threads += threads;
  profile.dropped.too_deep += thread.facts.too_deep;
  profile.dropped.too_long += thread.facts.too_long;
  profile.dropped.too_many += thread.facts.too_many;

  std::vector<Placement> placements;
  for (size_t i = 0; i < thread.columns.size(); i++) {
    const tare_region_column &column = thread.columns[i];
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
    placements.push_back({i, index, factor, machine_wide});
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
Tally &share_of(std::vector<Share> &shares, size_t member) {
  auto at = shares.end();
  while (at != shares.begin() && (at - 1)->member >= member) --at;
  if (at == shares.end() || at->member != member) at = shares.insert(at, {member, {}});
  return at->tally;
}

// For each value, the noise of the regions just inside, which an exclusive count takes on.
std::vector<double> inner_noise_of(const Record &record) {
  std::vector<double> noise(record.values.size());
  for (const PathRecord &path : record.paths) {
    if (path.facts.parent < 0) continue;
    const size_t outer = record.paths[static_cast<size_t>(path.facts.parent)].first_value;
    for (size_t column = 0; column < record.threads[path.facts.thread].columns.size(); column++) {
      const double more = record.values[path.first_value + column]->noise;
      if (more > 0) noise.at(outer + column) += more;
    }
  }
  return noise;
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

RegionProfile::RegionProfile(Split by) : split(by), events(1) {
  events[elapsed_event].name = "elapsed";
  events[elapsed_event].unit = "ns";
}

void RegionProfile::add(const Record &record, size_t crowd) {
  processes.push_back(record.process);
  dropped.unsaved += record.unsaved;
  const size_t first_member = add_members(*this, record);
  std::vector<std::vector<Placement>> placements;
  placements.reserve(record.threads.size());
  for (const ThreadRecord &thread : record.threads) placements.push_back(add_thread(*this, thread));

  std::vector<PathId> ids;
  ids.reserve(record.paths.size());
  const auto id_of = [&ids](int64_t path) {
    return path < 0 ? no_path : ids.at(static_cast<size_t>(path));
  };
  for (const PathRecord &path : record.paths) {
    ids.push_back(tree.child(id_of(path.facts.parent), path.facts.name));
  }
  totals.resize(tree.size());
  if (split != Split::none) shares.resize(tree.size());

  const std::vector<double> inner_noise = inner_noise_of(record);
  for (size_t i = 0; i < ids.size(); i++) {
    const auto &[path, first] = record.paths[i];
    const int64_t elapsed = placements[path.thread].empty() ? 0 : record.values[first]->raw;
    const Contribution from{path, static_cast<double>(std::max<int64_t>(elapsed, 1))};
    const auto add_to = [&, first = first](Tally &tally) {
      tally.add_calls(from);
      const tare_region_thread &thread = record.threads[from.path.thread].facts;
      if (Dropped{thread.too_deep, thread.too_long, thread.too_many, record.unsaved}.any()) {
        tally.doubt();
      }
      for (const auto &[column, event, factor, machine_wide] : placements[from.path.thread]) {
        tally.add_value(from, event, rescaled(*record.values[first + column], factor),
                        inner_noise[first + column] * factor,
                        machine_wide ? std::optional(crowd) : std::nullopt);
      }
    };
    add_to(totals[ids[i]]);
    if (split == Split::none) continue;
    Tally &share =
        share_of(shares[ids[i]], first_member + (split == Split::thread ? path.thread : 0));
    add_to(share);
    if (split == Split::thread && path.other_threads) share.pool();
  }
  for (const tare_region_mistake &mistake : record.mistakes) {
    unmatched_ends[{mistake.name, id_of(mistake.inside)}] += mistake.count;
  }
}

std::vector<double> RegionProfile::weights() const {
  std::vector<double> all;
  all.reserve(totals.size());
  for (const Tally &tally : totals) {
    all.push_back(static_cast<double>(tally.value(elapsed_event).inclusive.net));
  }
  return all;
}

std::vector<size_t> RegionProfile::choose_events(const std::vector<std::string> &names) const {
  std::vector<std::string> known;
  known.reserve(events.size());
  for (const Event &event : events) known.push_back(event.name);
  return find_events(known, names);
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
