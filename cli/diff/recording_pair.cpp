#include "diff/recording_pair.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "profile/views/caveats.h"

namespace tare::cli::diff {
namespace {

using profile::Estimate;
using profile::Identity;
using profile::Index;

// Empty if an address in this code means nothing in another recording.
std::string build_of(const Identity &identity) {
  if (identity.kind != Identity::Kind::file) return "";
  if (!identity.build_id.empty() || identity.size == 0) return identity.build_id;
  return fmt::format("{} {} {}", identity.path, identity.size, identity.mtime_ns);
}

// A function without a name is only the same in the same build. Otherwise all those of one file
// are compared as one.
std::string name_to_match(const profile::Profile &own, Index function,
                          const std::set<std::string> &other_builds) {
  const profile::Function &known = own.function(function);
  if (known.named) return profile::lasting_name(known.name);
  const std::string build = build_of(own.binary(known.binary).identity());
  if (!build.empty() && other_builds.count(build)) return known.name;
  return fmt::format("[unnamed in {}]", own.binary_name(function));
}

}  // namespace

RecordingPair::Side::Side(std::string own_path)
    : path(std::move(own_path)),
      recorded(path, profile::Scope::requests),
      whole(profile::sample_total_of(recorded)),
      requests(recorded) {}

RecordingPair::RecordingPair(const Side &a, const Side &b) : sides{&a, &b} {
  match_functions();
  judge_functions();
  match_requests();
}

void RecordingPair::match_functions() {
  std::map<std::string, FunctionChange> by_name;
  for (const size_t side : {0, 1}) {
    const profile::Profile &own = sides[side]->recorded;
    std::set<std::string> other_builds;
    for (const Identity &binary : sides[1 - side]->recorded.code.binaries())
      other_builds.insert(build_of(binary));
    std::vector<Estimate> estimates(own.functions().size());
    for (const profile::Thread &thread : own.threads) {
      for (const profile::Sample &sample : thread.samples)
        estimates[own.function_of(sample.place)].add(sample.weight);
    }
    for (Index function = 0; function < estimates.size(); function++) {
      if (!estimates[function].samples) continue;
      FunctionChange &change = by_name[name_to_match(own, function, other_builds)];
      change.own[side] += estimates[function];
      change.example[side] = function;
    }
  }
  for (auto &[name, change] : by_name) functions.emplace_back(std::move(change)).name = name;
}

void RecordingPair::judge_functions() {
  double weights_per_sample[2];
  for (const size_t side : {0, 1}) {
    Estimate all;
    for (const FunctionChange &change : functions) all += change.own[side];
    weights_per_sample[side] =
        all.weight_per_sample(sides[side]->recorded.recording.totals().period);
  }
  const double least = profile::critical_value(functions.size());
  for (FunctionChange &change : functions) {
    profile::Observation alone[2]{}, in_whole[2]{}, rest[2]{};
    for (const size_t side : {0, 1}) {
      const auto weight = static_cast<double>(change.own[side].weight);
      const auto whole = static_cast<double>(sides[side]->whole.weight);
      alone[side] = {weight, change.own[side].weight_per_sample(weights_per_sample[side]), 1};
      in_whole[side] = {weight, alone[side].weight_per_sample, whole};
      rest[side] = {whole - weight, weights_per_sample[side], whole};
    }
    change.weight_changed = g_statistic(alone[0], alone[1]) > least;
    change.share_changed =
        g_statistic(in_whole[0], in_whole[1]) + g_statistic(rest[0], rest[1]) > least;
  }
  std::stable_sort(functions.begin(), functions.end(), [](const auto &a, const auto &b) {
    const auto rank = [](const FunctionChange &each) {
      return std::pair(each.weight_changed || each.share_changed, std::abs(each.difference()));
    };
    return rank(a) > rank(b);
  });
}

void RecordingPair::match_requests() {
  std::vector<profile::Kind> names;
  std::map<std::string, size_t> indexes;
  for (const Side *side : sides) {
    for (const profile::Kind &kind : side->recorded.kinds) {
      const auto [found, is_new] = indexes.try_emplace(kind.name, names.size());
      if (is_new) names.push_back(kind);
      names[found->second].is_cut &= kind.is_cut;
    }
  }
  const std::vector<size_t> forms = profile::longest_forms(names);
  kinds.resize(names.empty() ? 0 : names.size() + 1);  // the last is for requests without one
  for (size_t i = 0; i < names.size(); i++) kinds[i].kind = names[i].name;
  for (const size_t side : {0, 1}) {
    const Side &own = *sides[side];
    if (own.requests.by_tag) continue;
    std::vector<size_t> rows;
    rows.reserve(own.recorded.kinds.size());
    for (const profile::Kind &kind : own.recorded.kinds) rows.push_back(forms[indexes[kind.name]]);
    const auto &requests = own.requests.all.slowest_first;
    for (auto each = requests.rbegin(); each != requests.rend(); ++each) {
      const profile::Request &request = **each;
      all_requests.own[side].ns.push_back(request.length());
      if (kinds.empty()) continue;
      KindChange &change = request.kind == profile::none ? kinds.back() : kinds[rows[request.kind]];
      change.own[side].ns.push_back(request.length());
      change.total_ns += request.length();
    }
  }
  const auto is_empty = [](const KindChange &each) {
    return each.own[0].ns.empty() && each.own[1].ns.empty();
  };
  kinds.erase(std::remove_if(kinds.begin(), kinds.end(), is_empty), kinds.end());
  std::stable_sort(kinds.begin(), kinds.end(), [](const KindChange &a, const KindChange &b) {
    return a.total_ns > b.total_ns;
  });
}

std::vector<std::string> RecordingPair::notes(size_t limit) const {
  std::vector<std::string> own[2], notes;
  std::vector<profile::MissingNames> nameless;
  for (const size_t side : {0, 1}) {
    const profile::Profile &recorded = sides[side]->recorded;
    profile::Mentions mentions(recorded);
    own[side] = caveats_on(recorded, sides[side]->whole, mentions);
    if (!all_requests.own[0].ns.empty() || !all_requests.own[1].ns.empty()) {
      for (const std::string &note : caveats_on_latencies(recorded, sides[side]->requests)) {
        if (!std::count(own[side].begin(), own[side].end(), note)) own[side].push_back(note);
      }
    }
    for (size_t i = 0; i < std::min(limit, functions.size()); i++) {
      if (functions[i].example[side] != profile::none) mentions.name(functions[i].example[side]);
    }
    for (profile::MissingNames &binary : mentions.nameless()) nameless.push_back(std::move(binary));
  }
  for (const std::string &note : own[0])
    notes.push_back((std::count(own[1].begin(), own[1].end(), note) ? "A and B: " : "A: ") + note);
  for (const std::string &note : own[1]) {
    if (!std::count(own[0].begin(), own[0].end(), note)) notes.push_back("B: " + note);
  }
  for (std::string &note : notes_on(nameless)) notes.push_back(std::move(note));
  return notes;
}

}  // namespace tare::cli::diff
