// The text of perf-PID.map: a line for each piece of generated code, as "START SIZE NAME".
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tare::cli::sampling::naming {

constexpr size_t most_map_line_bytes = 65536;

struct MapLine {
  uint64_t start, end;
  std::string_view name;  // never empty, and without a NUL
};

// Nothing for a line of any other form.
std::optional<MapLine> parse_map_line(std::string_view line);

template <typename Visit>
void for_each_map_line(std::string_view text, Visit visit) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (const std::optional<MapLine> parsed = parse_map_line(line)) visit(*parsed);
  }
}

}  // namespace tare::cli::sampling::naming
