#include "report/spread.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <string_view>

namespace tare::cli::report {

namespace {

bool is_inside_its_name(const CallTree &tree, PathId path) {
  PathId outer = tree.parent(path);
  while (outer != no_path && tree.name(outer) != tree.name(path)) outer = tree.parent(outer);
  return outer != no_path;
}

// Whether some thread has only the root, while another of its process has one of the others.
bool parts_threads(const RegionProfile &profile, PathId root, const std::vector<PathId> &others) {
  std::set<size_t> members, processes;
  for (const PathId path : others) {
    for (const Share &share : profile.shares[path]) {
      members.insert(share.member);
      processes.insert(profile.members[share.member].process);
    }
  }
  const std::vector<Share> &shares = profile.shares[root];
  return std::any_of(shares.begin(), shares.end(), [&](const Share &share) {
    return !members.count(share.member) && processes.count(profile.members[share.member].process);
  });
}

// By member. One whose share is that of several threads is not whole.
std::map<size_t, Amount> amounts_of(const RegionProfile &profile, const std::vector<PathId> &paths,
                                    size_t event) {
  std::map<size_t, Amount> amounts;
  for (const PathId path : paths) {
    for (const auto &[member, sums] : profile.shares[path]) {
      const Amount more = sums.pooled() ? Amount() : sums.work(event);
      amounts.try_emplace(member, Amount::zero()).first->second.add(more);
    }
  }
  return amounts;
}

}  // namespace

Spreads::Spreads(const RegionProfile &profile) : profile_(profile) {
  if (profile.split != Split::thread) return;
  join_roots();
  if (!groups_.empty()) join_children();
}

void Spreads::join_roots() {
  const CallTree &tree = profile_.tree;
  std::map<std::string_view, std::pair<PathId, std::vector<PathId>>> roots;
  for (PathId path = 0; path < tree.size(); path++) {
    if (tree.depth(path) == 0) roots[tree.name(path)].first = path;
  }
  for (PathId path = 0; path < tree.size(); path++) {
    const auto root = tree.depth(path) ? roots.find(tree.name(path)) : roots.end();
    if (root != roots.end() && !is_inside_its_name(tree, path)) root->second.second.push_back(path);
  }
  for (auto &named : roots) {
    auto &[root, paths] = named.second;
    if (!parts_threads(profile_, root, paths)) continue;
    joined_roots_.emplace_back(root, paths.front());
    paths.push_back(root);
    for (const PathId path : paths) group_of_[path] = groups_.size();
    groups_.push_back(std::move(paths));
  }
}

void Spreads::join_children() {
  const CallTree &tree = profile_.tree;
  std::map<std::pair<size_t, std::string_view>, size_t> by_name;
  for (PathId path = 0; path < tree.size(); path++) {
    const auto outer = group_of_.find(tree.parent(path));
    if (outer == group_of_.end() || group_of_.count(path)) continue;
    const auto [at, is_new] = by_name.try_emplace({outer->second, tree.name(path)}, groups_.size());
    if (is_new) groups_.emplace_back();
    groups_[at->second].push_back(path);
    group_of_[path] = at->second;
  }
}

bool Spreads::is_joined(PathId path) const {
  const auto group = group_of_.find(path);
  return group != group_of_.end() && groups_[group->second].size() > 1;
}

std::optional<double> Spread::imbalance() const {
  if (most.net == 0 || most.within_noise()) return {};
  return static_cast<double>(most.net) / mean;
}

std::optional<Spread> Spreads::of(PathId path, size_t event) const {
  const std::vector<PathId> alone = {path};
  const std::vector<PathId> &paths = is_joined(path) ? groups_[group_of_.at(path)] : alone;
  Spread spread{};
  double squares = 0;
  for (const auto &[member, amount] : amounts_of(profile_, paths, event)) {
    if (!amount.whole()) continue;
    if (spread.members == 0 || amount.net < spread.least.net) {
      spread.least = amount;
      spread.least_member = member;
    }
    if (spread.members == 0 || amount.net > spread.most.net) {
      spread.most = amount;
      spread.most_member = member;
    }
    spread.estimated = spread.estimated || amount.status == Status::estimated;
    // Welford's update, which does not lose a small spread between large counts.
    const auto net = static_cast<double>(amount.net);
    const double step = net - spread.mean;
    spread.mean += step / static_cast<double>(++spread.members);
    squares += step * (net - spread.mean);
  }
  if (spread.members == 0) return {};
  spread.deviation = std::sqrt(squares / static_cast<double>(spread.members));
  return spread;
}

}  // namespace tare::cli::report
