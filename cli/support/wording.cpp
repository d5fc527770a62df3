#include "support/wording.h"

#include <fmt/format.h>

#include <cmath>

#include "../../src/support/utf8.h"
#include "support/text.h"

namespace tare::cli {
namespace {

std::string four_digits(double number) {
  const double size = std::abs(number);
  return with_commas(number, size < 9.9995 ? 3 : size < 99.995 ? 2 : size < 999.95 ? 1 : 0);
}

// The length of the longest beginning that fits `width` columns.
size_t fitting_length(std::string_view text, size_t width) {
  size_t length = 0;
  while (length < text.size()) {
    size_t next = length + 1;
    while (next < text.size() && utf8_continues(text[next])) next++;
    const size_t more = display_width(text.substr(length, next - length));
    if (more > width) break;
    width -= more;
    length = next;
  }
  return length;
}

}  // namespace

std::string quantity(uint64_t count, std::string_view singular, std::string_view plural) {
  const std::string number = with_commas(count);
  if (count == 1) return fmt::format("{} {}", number, singular);
  return plural.empty() ? fmt::format("{} {}s", number, singular)
                        : fmt::format("{} {}", number, plural);
}

std::string short_count(double count) {
  if (std::abs(count) < 1e7) return with_commas(count, 0);
  count /= 1000;
  for (const char *prefix : {"M", "G", "T", "P"}) {
    count /= 1000;
    if (std::abs(count) < 999.95) return four_digits(count) + prefix;
  }
  return four_digits(count / 1000) + 'E';
}

std::string short_time(double ns) {
  if (std::abs(ns) < 999.5) return fmt::format("{:.0f} ns", ns);
  for (const char *unit : {" us", " ms"}) {
    ns /= 1000;
    if (std::abs(ns) < 999.95) return four_digits(ns) + unit;
  }
  ns /= 1000;
  return (std::abs(ns) < 1e7 ? four_digits(ns) : short_count(ns)) + " s";
}

std::string fitted(std::string_view text, size_t width) {
  std::string safe = terminal_safe(text);
  if (display_width(safe) <= width) return safe;
  // No character takes more columns than bytes.
  size_t tail = safe.size() - (width - 3) / 3;
  while (tail < safe.size() && utf8_continues(safe[tail])) tail++;
  const size_t head = fitting_length(safe, width - 3 - (safe.size() - tail));
  return safe.substr(0, head) + "..." + safe.substr(tail);
}

std::string in_quotes(std::string_view name) {
  return '"' + fitted(name, 72) + '"';
}

std::string paragraph(std::string_view text, std::string_view bullet) {
  const size_t room = page_width - bullet.size();
  std::string words;
  for (const std::string_view line : split(text, '\n')) {
    const std::string safe = terminal_safe(line);
    for (std::string_view word : split(safe, ' ')) {
      do {
        const size_t length = fitting_length(word, room);
        words.append(words.empty() ? "" : " ").append(word.substr(0, length));
        word.remove_prefix(length);
      } while (!word.empty());
    }
  }
  return std::string(bullet) + wrap(words, bullet.size());
}

}  // namespace tare::cli
