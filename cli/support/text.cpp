#include "support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "../../src/support/edits.h"
#include "../../src/support/utf8.h"

namespace tare::cli {
namespace {

constexpr size_t line_width = 80;

bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

// The length of the first character, or 0 unless it is valid UTF-8 and safe to show.
size_t safe_character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return is_control(lead) ? 0 : 1;
  if (text.size() < utf8_announced_length(lead)) return 0;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the length was checked.
  const utf8_character character = utf8_decode(text.data());
  return is_control(character.code) ? 0 : character.length;
}

}  // namespace

std::string terminal_safe(std::string_view text) {
  std::string safe;
  safe.reserve(text.size());
  while (!text.empty()) {
    const size_t length = safe_character_length(text);
    if (length > 0) {
      safe += text.substr(0, length);
    } else {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return safe;
}

size_t display_width(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](char c) { return (c & 0x80) == 0; })) {
    return text.size();
  }
  // {fmt} knows which characters are wide, and tells only by how much it pads.
  const size_t field = 2 * text.size();
  return field - (fmt::format("{:{}}", text, field).size() - text.size());
}

std::string wrap(std::string_view text, size_t indent) {
  std::string wrapped;
  size_t column = indent;
  for (const std::string_view word : split(text, ' ')) {
    const size_t width = display_width(word);
    if (column > indent && column + 1 + width > line_width) {
      wrapped += '\n' + std::string(indent, ' ');
      column = indent;
    } else if (column > indent) {
      wrapped += ' ';
      column++;
    }
    wrapped += word;
    column += width;
  }
  return wrapped + '\n';
}

std::string insert_commas(std::string number) {
  const size_t first_digit = number[0] == '-' ? 1 : 0;
  size_t place = std::min(number.find('.'), number.size());
  while (place > first_digit + 3) number.insert(place -= 3, 1, ',');
  return number;
}

std::string with_commas(int64_t number) {
  return insert_commas(std::to_string(number));
}

std::string with_commas(double number, int decimals) {
  return insert_commas(fmt::format("{:.{}f}", number, decimals));
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n";
  const size_t first = text.find_first_not_of(spaces);
  if (first == std::string_view::npos) return "";
  return text.substr(first, text.find_last_not_of(spaces) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = text.find(separator); end != std::string_view::npos;
       end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(const std::vector<std::string> &parts, std::string_view separator) {
  std::string text;
  for (const std::string &part : parts) {
    if (&part != &parts.front()) text += separator;
    text += part;
  }
  return text;
}

std::string as_sentence(std::string text) {
  if (!text.empty() && text.back() != '.' && text.back() != '?') text += '.';
  return text;
}

std::string did_you_mean(std::string_view typed, const std::vector<std::string> &known) {
  if (typed.size() > EDITS_LONGEST) return "";
  std::string folded(typed);
  std::transform(folded.begin(), folded.end(), folded.begin(), edits_fold);
  const unsigned limit = typed.size() > 5 ? 2 : 1;
  const std::string *nearest = nullptr;
  unsigned least = limit + 1;
  for (const std::string &word : known) {
    const bool shortened = typed.size() > 2 && word.compare(0, typed.size(), typed) == 0;
    const unsigned distance =
        shortened
            ? 1
            : edits_count(folded.data(), folded.size(), word.data(), word.size(), limit).to_whole;
    if (distance < least) {
      least = distance;
      nearest = &word;
    }
  }
  return nearest ? fmt::format(" Did you mean \"{}\"?", *nearest) : "";
}

}  // namespace tare::cli
