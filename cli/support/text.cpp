#include "support/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>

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
  if (lead < 0xc0 || lead >= 0xf8) return 0;
  size_t length = 2;
  while (lead & (0x80 >> length)) length++;
  if (text.size() < length) return 0;

  char32_t code = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr char32_t least_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool valid = code >= least_of_length[length] && code <= 0x10ffff && !surrogate;
  return valid && !is_control(code) ? length : 0;
}

bool same_letter(char a, char b) {
  return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b));
}

// Letters inserted, dropped, changed or swapped with a neighbour, ignoring case.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1), above(row), two_above(row);
  std::iota(row.begin(), row.end(), size_t{0});
  for (size_t i = 1; i <= a.size(); i++) {
    two_above.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); j++) {
      const size_t change = same_letter(a[i - 1], b[j - 1]) ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1])) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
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
  const std::string *nearest = nullptr;
  size_t least = typed.size() > 5 ? 3 : 2;
  for (const std::string &word : known) {
    const bool shortened = typed.size() > 2 && word.compare(0, typed.size(), typed) == 0;
    const size_t distance = shortened ? 1 : edit_distance(typed, word);
    if (distance < least) {
      least = distance;
      nearest = &word;
    }
  }
  return nearest ? fmt::format(" Did you mean \"{}\"?", *nearest) : "";
}

}  // namespace tare::cli
