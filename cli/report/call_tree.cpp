#include "report/call_tree.h"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <tuple>

namespace tare::cli::report {

PathId CallTree::child(PathId parent, std::string_view name) {
  auto named = name_index_.find(name);
  if (named == name_index_.end()) {
    const auto number = static_cast<uint32_t>(names_.size());
    named = name_index_.emplace(names_.emplace_back(name), number).first;
  }
  const auto [at, is_new] =
      path_index_.try_emplace(uint64_t{parent} << 32 | named->second, static_cast<PathId>(size()));
  if (is_new) {
    paths_.push_back({named->second, parent, parent == no_path ? 0 : paths_[parent].depth + 1});
  }
  return at->second;
}

std::string CallTree::full_name(PathId path, size_t room) const {
  std::string text = name(path);
  for (PathId outer = parent(path); outer != no_path; outer = parent(outer)) {
    if (text.size() + name(outer).size() >= room) return ".../" + text;
    text.insert(0, name(outer) + '/');
  }
  return text;
}

std::vector<bool> CallTree::heaviest(const std::vector<double> &weights, size_t limit) const {
  if (limit == 0 || limit >= size()) return std::vector<bool>(size(), true);
  // Very deep paths come last, so that one recursion does not crowd out everything else. A parent
  // always sorts before its children, so what is kept is a tree.
  constexpr size_t very_deep = 16;
  const auto key = [&](PathId path) {
    return std::tuple(depth(path) >= very_deep, -weights[path], path);
  };
  std::vector<PathId> ranked(size());
  std::iota(ranked.begin(), ranked.end(), PathId{0});
  std::nth_element(ranked.begin(), ranked.begin() + static_cast<ptrdiff_t>(limit), ranked.end(),
                   [&](PathId a, PathId b) { return key(a) < key(b); });
  std::vector<bool> kept(size());
  for (size_t i = 0; i < limit; i++) kept[ranked[i]] = true;
  return kept;
}

std::vector<PathId> CallTree::in_order(std::vector<double> weights, size_t limit) const {
  // A region that is still open has no total of its own, but weighs what is inside it.
  for (auto path = static_cast<PathId>(size()); path-- > 0;) {
    const PathId outer = parent(path);
    if (outer != no_path) weights[outer] = std::max(weights[outer], weights[path]);
  }
  const std::vector<bool> kept = heaviest(weights, limit);

  std::vector<PathId> siblings;
  for (PathId path = 0; path < size(); path++) {
    if (kept[path]) siblings.push_back(path);
  }
  // Lightest first within a parent, for the stack below to reverse.
  std::sort(siblings.begin(), siblings.end(), [&](PathId a, PathId b) {
    if (parent(a) != parent(b)) return parent(a) < parent(b);
    return weights[a] != weights[b] ? weights[a] < weights[b] : name(a) > name(b);
  });

  std::vector<PathId> order, pending;
  const auto push_children = [&](PathId outer) {
    auto at = std::partition_point(siblings.begin(), siblings.end(),
                                   [&](PathId path) { return parent(path) < outer; });
    for (; at != siblings.end() && parent(*at) == outer; ++at) pending.push_back(*at);
  };
  for (push_children(no_path); !pending.empty(); push_children(order.back())) {
    order.push_back(pending.back());
    pending.pop_back();
  }
  return order;
}

}  // namespace tare::cli::report
