// Text for people to read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace tare::cli {

// Shows as \xNN the bytes of control characters, of direction overrides and of invalid UTF-8.
std::string terminal_safe(std::string_view text);

// The columns that terminal-safe text takes up.
size_t display_width(std::string_view text);

// Breaks terminal-safe text between words to fit 80 columns, given that it begins at column
// `indent`, as later lines then do. The result ends with a newline.
std::string wrap(std::string_view text, size_t indent = 0);

// "1,234,567" and "1,234.5", whatever the locale.
std::string with_commas(int64_t number);
std::string with_commas(double number, int decimals);
std::string insert_commas(std::string number);
template <typename Count, typename = std::enable_if_t<std::is_unsigned_v<Count>>>
std::string with_commas(Count count) {
  return insert_commas(std::to_string(count));
}

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string> &parts, std::string_view separator);

// Ends the text with a full stop, unless it has one or a question mark.
std::string as_sentence(std::string text);

// " Did you mean "NEAREST"?", or nothing if no known word is near.
std::string did_you_mean(std::string_view typed, const std::vector<std::string> &known);

}  // namespace tare::cli
