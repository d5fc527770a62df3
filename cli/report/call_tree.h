#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tare::cli::report {

using PathId = uint32_t;
constexpr PathId no_path = UINT32_MAX;

// Call paths, numbered from 0 with a parent before its children. Nothing here recurses.
class CallTree {
 public:
  CallTree() = default;
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): moving a deque allocates.
  CallTree(CallTree &&) = default;
  CallTree &operator=(CallTree &&) = default;

  // Finds the path or adds it. `parent` is no_path for an outermost region.
  PathId child(PathId parent, std::string_view name);

  size_t size() const { return paths_.size(); }
  const std::string &name(PathId path) const { return names_[paths_[path].name]; }
  PathId parent(PathId path) const { return paths_[path].parent; }
  size_t depth(PathId path) const { return paths_[path].depth; }

  // "outer/inner". Outer names give way to "..." past `room` bytes, or output would grow with the
  // square of the depth.
  std::string full_name(PathId path, size_t room = 256) const;

  // Depth first, the heaviest sibling first. A `limit` keeps that many of the heaviest paths.
  std::vector<PathId> in_order(std::vector<double> weights, size_t limit = 0) const;

 private:
  struct Path {
    uint32_t name;
    PathId parent;
    uint32_t depth;
  };

  std::vector<bool> heaviest(const std::vector<double> &weights, size_t limit) const;

  std::deque<std::string> names_;  // a deque, as name_index_ points into it
  std::unordered_map<std::string_view, uint32_t> name_index_;
  std::vector<Path> paths_;
  std::unordered_map<uint64_t, PathId> path_index_;
};

}  // namespace tare::cli::report
