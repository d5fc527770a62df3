#include "report/flat_record.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

namespace tare::cli::report {
namespace {

// Only a damaged file gets to the limit.
template <typename Count>
void add_to(Count &total, Count more) {
  if (__builtin_add_overflow(total, more, &total)) total = INT64_MAX;
}

// Whether each path lies inside finished calls of its own name. `merged` numbers the names.
std::vector<bool> find_inner_paths(const Record &record, const std::vector<size_t> &merged) {
  const size_t count = record.paths.size(), none = count;
  std::vector<size_t> first_child(count + 1, none), next(count, none), around(count);
  for (size_t path = 0; path < count; path++) {
    const int64_t parent = record.paths[path].facts.parent;
    next[path] = std::exchange(first_child[parent < 0 ? none : static_cast<size_t>(parent)], path);
  }
  std::vector<bool> is_inner(count);
  for (std::vector<size_t> open{none}; !open.empty();) {
    const size_t path = open.back(), child = first_child[path];
    if (child == none) {
      if (path != none && record.paths[path].facts.calls) around[merged[path]]--;
      open.pop_back();
      continue;
    }
    first_child[path] = next[child];
    is_inner[child] = around[merged[child]] > 0;
    if (record.paths[child].facts.calls) around[merged[child]]++;
    open.push_back(child);
  }
  return is_inner;
}

void add_facts(tare_region_path &into, const tare_region_path &from) {
  if (from.calls) {
    into.first_ns = into.calls ? std::min(into.first_ns, from.first_ns) : from.first_ns;
    into.last_ns = std::max(into.last_ns, from.last_ns);
  }
  add_to(into.calls, from.calls);
  add_to(into.abandoned, from.abandoned);
  add_to(into.bytes, from.bytes);
  into.open |= from.open;
  into.inherited |= from.inherited;
  into.borrowed |= from.borrowed;
  into.other_threads = std::max(into.other_threads, from.other_threads);
}

void add_exclusive(tare_region_value &into, const tare_region_value &from) {
  into.exclusive_status = std::max(into.exclusive_status, from.exclusive_status);
  add_to(into.raw_exclusive, from.raw_exclusive);
  add_to(into.net_exclusive, from.net_exclusive);
  if (from.status == TARE_NOT_COUNTED) return;
  into.minimum = std::min(into.minimum, from.minimum);
  into.maximum = std::max(into.maximum, from.maximum);
}

// `weight` is the share of the elapsed time so far that `from` has.
void add_inclusive(tare_region_value &into, const tare_region_value &from, double weight) {
  into.status = std::max(into.status, from.status);
  add_to(into.raw, from.raw);
  add_to(into.net, from.net);
  into.noise += from.noise;
  into.coverage += weight * (from.coverage - into.coverage);
}

}  // namespace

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

void FlatRecord::add_calls(const Record &nested, const PathRecord &from, PathRecord &into,
                           bool is_inner, const std::vector<double> &noise) {
  add_facts(into.facts, from.facts);
  if (from.facts.calls == 0) return;
  const auto before = static_cast<double>(values_[into.first_value].raw);
  const double elapsed = std::max(static_cast<double>(nested.values[from.first_value]->raw), 1.0);
  for (size_t column = 0; column < nested.threads[from.facts.thread].columns.size(); column++) {
    const tare_region_value &value = *nested.values[from.first_value + column];
    const size_t at = into.first_value + column;
    add_exclusive(values_[at], value);
    if (!is_inner) add_inclusive(values_[at], value, elapsed / (std::max(before, 0.0) + elapsed));
    inner_noise[at] += noise[from.first_value + column] + (is_inner ? value.noise : 0);
  }
}

FlatRecord::FlatRecord(const Record &nested) {
  record.process = nested.process;
  record.unsaved = nested.unsaved;
  record.threads = nested.threads;

  std::map<std::pair<size_t, std::string_view>, size_t> by_name;
  std::vector<size_t> merged;
  merged.reserve(nested.paths.size());
  for (const PathRecord &path : nested.paths) {
    const auto [at, is_new] =
        by_name.try_emplace({path.facts.thread, path.facts.name}, record.paths.size());
    merged.push_back(at->second);
    if (!is_new) continue;
    tare_region_path facts{};
    facts.name = path.facts.name;
    facts.thread = path.facts.thread;
    facts.parent = -1;
    record.paths.push_back({facts, values_.size()});
    for (size_t column = 0; column < nested.threads[facts.thread].columns.size(); column++) {
      record.values.push_back(&values_.emplace_back());
      values_.back().minimum = INT64_MAX;
    }
  }

  inner_noise.resize(values_.size());
  const std::vector<bool> is_inner = find_inner_paths(nested, merged);
  const std::vector<double> noise = inner_noise_of(nested);
  for (size_t i = 0; i < merged.size(); i++) {
    add_calls(nested, nested.paths[i], record.paths[merged[i]], is_inner[i], noise);
  }
  for (tare_region_mistake mistake : nested.mistakes) {
    if (mistake.inside >= 0) {
      mistake.inside = static_cast<int64_t>(merged.at(static_cast<size_t>(mistake.inside)));
    }
    record.mistakes.push_back(mistake);
  }
}

}  // namespace tare::cli::report
