#include "profile/load/kinds.h"

#include <tare/sample.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace tare::cli::profile {
namespace {

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

bool is_alphanumeric(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter));
}

size_t length_of_run(std::string_view text, std::string_view letters) {
  return std::min(text.find_first_not_of(letters), text.size());
}

// Within a string, a quote is written twice.
size_t length_of_string(std::string_view text) {
  size_t length = 0;
  while (length < text.size() && text[length] == '\'')
    length = std::min(text.find('\'', length + 1), text.size() - 1) + 1;
  return length;
}

// A whole word such as 9f3c or 0x1f, as in hashes and UUIDs.
size_t length_of_hexadecimal(std::string_view text) {
  const size_t length = length_of_run(text, "0123456789abcdefABCDEFx");
  const bool is_word = length >= 4 && (length == text.size() || !is_alphanumeric(text[length]));
  return is_word && std::any_of(text.begin(), text.begin() + length, is_digit) ? length : 0;
}

// Of the literal with which the text starts, or 0. A text may be cut just after a sign.
size_t length_of_literal(std::string_view text, bool starts_word) {
  if (text[0] == '\'') return length_of_string(text);
  if (const size_t length = starts_word ? length_of_hexadecimal(text) : 0) return length;
  const size_t sign = starts_word && text[0] == '-';
  if (sign < text.size() && !is_digit(text[sign])) return 0;
  return sign + length_of_run(text.substr(sign), "0123456789.");
}

bool starts_with(const std::string &text, const std::string &start) {
  return text.compare(0, start.size(), start) == 0;
}

}  // namespace

Kind kind_of_probe_text(std::string_view text) {
  text = text.substr(0, TARE_MAX_KIND);
  if (length_of_run(text, "-0123456789") == text.size()) return {std::string(text)};
  Kind kind{"", text.size() == TARE_MAX_KIND};
  for (size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    if (const size_t spaces = length_of_run(rest, " \t\r\n")) {
      if (at > 0 && spaces < rest.size()) kind.name += ' ';
      at += spaces;
    } else {
      const size_t literal = length_of_literal(rest, at == 0 || !is_alphanumeric(text[at - 1]));
      kind.name += literal ? '?' : rest[0];
      at += std::max<size_t>(literal, 1);
    }
  }
  return kind;
}

std::vector<size_t> longest_forms(const std::vector<Kind> &kinds) {
  std::vector<size_t> order(kinds.size()), forms(kinds.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::sort(order.begin(), order.end(),
            [&](size_t a, size_t b) { return kinds[a].name < kinds[b].name; });
  // In this order a name's continuations follow it. `longest` is the form of the one after `at`.
  for (size_t at = order.size(), longest = at; at-- > 0;) {
    const Kind &kind = kinds[order[at]];
    const auto continues = [&](size_t later) {
      return later < order.size() && starts_with(kinds[order[later]].name, kind.name);
    };
    if (!kind.is_cut || !continues(at + 1) || continues(longest + 1)) longest = at;
    forms[order[at]] = order[longest];
  }
  return forms;
}

}  // namespace tare::cli::profile
