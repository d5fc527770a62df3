#include "record/naming/perf_map.h"

#include <charconv>

namespace tare::cli::sampling::naming {
namespace {

size_t skip_blanks(std::string_view &text) {
  const size_t count = std::min(text.find_first_not_of(" \t"), text.size());
  text.remove_prefix(count);
  return count;
}

// Both numbers are hexadecimal. The JVM writes 0x before them, and Node and CPython do not.
bool take_hexadecimal(std::string_view &text, uint64_t &number) {
  if (text.substr(0, 2) == "0x" || text.substr(0, 2) == "0X") text.remove_prefix(2);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, 16);
  text.remove_prefix(end - text.data());
  return error == std::errc() && skip_blanks(text) > 0;
}

}  // namespace

std::optional<MapLine> parse_map_line(std::string_view line) {
  if (line.size() > most_map_line_bytes || line.find('\0') != line.npos) return std::nullopt;
  uint64_t start = 0, size = 0;
  line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
  skip_blanks(line);
  if (!take_hexadecimal(line, start) || !take_hexadecimal(line, size) || start + size <= start)
    return std::nullopt;
  return MapLine{start, start + size, line};
}

}  // namespace tare::cli::sampling::naming
