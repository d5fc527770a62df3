#include "profile/views/hot_spots.h"

#include <linux/perf_event.h>

#include <algorithm>
#include <functional>
#include <map>
#include <queue>
#include <utility>

namespace tare::cli::profile {
namespace {

constexpr uint64_t cache_line_bytes = 64;

template <typename Row>
void heaviest_first(std::vector<Row> &rows) {
  std::stable_sort(rows.begin(), rows.end(),
                   [](const Row &a, const Row &b) { return a.weight > b.weight; });
}

std::vector<HotFunction> ranked(std::vector<HotFunction> by_function) {
  std::vector<HotFunction> rows;
  for (Index function = 0; function < by_function.size(); function++) {
    HotFunction &row = by_function[function];
    row.function = function;
    if (row.samples || row.with_callees) rows.push_back(row);
  }
  heaviest_first(rows);
  return rows;
}

// By the numbers in mem_lvl_num, and then by the older bits of mem_lvl.
const char *level_name(perf_mem_data_src source) {
  constexpr const char *numbered[16] = {nullptr,
                                        "L1",
                                        "L2",
                                        "L3",
                                        "L4",
                                        "L2 miss buffer",
                                        "memory-side cache",
                                        "L0",
                                        "uncached memory",
                                        "CXL memory",
                                        "I/O",
                                        "a cache",
                                        "fill buffer",
                                        "RAM",
                                        "persistent memory",
                                        nullptr};
  if (numbered[source.mem_lvl_num]) return numbered[source.mem_lvl_num];
  constexpr std::pair<uint64_t, const char *> bits[] = {
      {PERF_MEM_LVL_L1, "L1"},
      {PERF_MEM_LVL_LFB, "fill buffer"},
      {PERF_MEM_LVL_L2, "L2"},
      {PERF_MEM_LVL_L3, "L3"},
      {PERF_MEM_LVL_LOC_RAM, "RAM"},
      {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, "RAM"},
      {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, "a cache"},
      {PERF_MEM_LVL_IO, "I/O"},
      {PERF_MEM_LVL_UNC, "uncached memory"}};
  for (const auto &[bit, name] : bits) {
    if (source.mem_lvl & bit) return name;
  }
  return nullptr;
}

std::string source_name(uint64_t bits) {
  perf_mem_data_src source{};
  source.val = bits;
  const char *level = level_name(source);
  std::string name = source.mem_op & PERF_MEM_OP_STORE  ? "store, "
                     : source.mem_op & PERF_MEM_OP_LOAD ? "load, "
                                                        : "";
  if (!level) return name + "level unknown";
  name += level;
  constexpr uint64_t remote_levels =
      PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2 | PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2;
  if ((source.mem_lvl & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS)) == PERF_MEM_LVL_MISS)
    name += " miss";
  if (source.mem_remote || source.mem_lvl & remote_levels) name += ", remote";
  if (source.mem_snoop & PERF_MEM_SNOOP_HITM) name += ", modified by another core";
  return name;
}

template <typename Key>
using KeyedAccesses = std::vector<std::pair<Key, const Access *>>;

// A row for each key, which `label` names.
template <typename Key, typename Label>
std::vector<HotData> add_up(KeyedAccesses<Key> accesses, Label label) {
  std::sort(accesses.begin(), accesses.end());
  std::vector<HotData> rows;
  for (auto next = accesses.begin(); next != accesses.end();) {
    HotData &row = rows.emplace_back();
    const Key key = next->first;
    label(row, key);
    double latency = 0, timed = 0;
    for (; next != accesses.end() && next->first == key; ++next) {
      const Access &access = *next->second;
      row.add(access.weight);
      latency += static_cast<double>(access.latency) * access.weight;
      timed += access.latency ? access.weight : 0;
    }
    if (timed > 0) row.mean_latency = latency / timed;
  }
  heaviest_first(rows);
  return rows;
}

}  // namespace

std::vector<HotFunction> hot_functions(const Profile &profile) {
  const std::vector<Frame> &frames = profile.code.frames();
  std::vector<HotFunction> rows(profile.functions().size());
  std::vector<uint64_t> stack_weights(frames.size());
  for (const Thread &thread : profile.threads) {
    for (const Sample &sample : thread.samples) {
      rows[profile.function_of(sample.place)].add(sample.weight);
      stack_weights[sample.stack] += sample.weight;
    }
  }
  std::vector<Index> last_stack(rows.size(), none);  // so that recursion counts once
  const bool has_chains = profile.recording.has(TARE_SAMPLE_CALL_CHAIN);
  for (Index stack = 0; has_chains && stack < frames.size(); stack++) {
    for (Index frame = stack; stack_weights[stack] && frame != none; frame = frames[frame].caller) {
      const Index function = profile.function_of(frames[frame].place);
      if (std::exchange(last_stack[function], stack) != stack &&
          !is_missing_callers(profile.function(function).binary))
        rows[function].with_callees += stack_weights[stack];
    }
  }
  return ranked(std::move(rows));
}

std::vector<HotFunction> faulting_functions(const Profile &profile) {
  std::vector<HotFunction> rows(profile.functions().size());
  for (const Thread &thread : profile.threads) {
    for (const Sample &fault : thread.faults) rows[profile.owner_of(fault)].add(fault.weight);
  }
  return ranked(std::move(rows));
}

std::vector<HotLine> hot_lines(const Profile &profile, const std::vector<HotFunction> &functions,
                               size_t limit) {
  std::vector<SampleSum> sums(profile.code.places().size());
  std::vector<std::vector<Index>> places_in(profile.functions().size());
  for (const Thread &thread : profile.threads) {
    for (const Sample &sample : thread.samples) {
      if (!sums[sample.place].samples)
        places_in[profile.function_of(sample.place)].push_back(sample.place);
      sums[sample.place].add(sample.weight);
    }
  }

  std::vector<HotLine> rows;
  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> heaviest;
  for (const HotFunction &hot : functions) {
    // No line weighs more than its function.
    if (heaviest.size() == limit && hot.weight <= heaviest.top()) break;
    std::map<std::pair<std::string, int>, SampleSum> lines;
    for (const Index place : places_in[hot.function]) {
      std::optional<SourceLine> line = profile.line_of(place);
      if (!line) continue;
      SampleSum &sample_sum = lines[{std::move(line->file), line->number}];
      sample_sum.samples += sums[place].samples;
      sample_sum.weight += sums[place].weight;
    }
    for (const auto &[line, sample_sum] : lines) {
      rows.push_back({sample_sum, hot.function, {line.first, line.second}});
      heaviest.push(sample_sum.weight);
      if (heaviest.size() > limit) heaviest.pop();
    }
  }
  heaviest_first(rows);
  return rows;
}

std::vector<HotData> hot_sources(const Profile &profile) {
  std::map<uint64_t, size_t> name_of_bits;
  std::vector<std::string> names;
  KeyedAccesses<size_t> keyed;
  for (const Access &access : profile.accesses) {
    const auto [found, is_new] = name_of_bits.try_emplace(access.source);
    if (is_new) {
      const std::string name = source_name(access.source);
      found->second = std::find(names.begin(), names.end(), name) - names.begin();
      if (found->second == names.size()) names.push_back(name);
    }
    keyed.emplace_back(found->second, &access);
  }
  return add_up(std::move(keyed), [&](HotData &row, size_t name) { row.source = names[name]; });
}

std::vector<HotData> hot_cache_lines(const Profile &profile) {
  using Key = std::pair<uint64_t, Index>;
  KeyedAccesses<Key> keyed;
  for (const Access &access : profile.accesses) {
    const uint64_t line = access.address - access.address % cache_line_bytes;
    if (access.address) keyed.emplace_back(Key(line, profile.function_of(access.place)), &access);
  }
  return add_up(std::move(keyed), [](HotData &row, Key key) {
    row.address = key.first;
    row.function = key.second;
  });
}

}  // namespace tare::cli::profile
