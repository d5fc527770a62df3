// Numbers and names as reports show them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tare::cli {

constexpr size_t page_width = 80;

// "1 call", "2,000 calls".
std::string quantity(uint64_t count, std::string_view singular, std::string_view plural = "");

// Exact below ten million, and then "12.35M".
std::string short_count(double count);
std::string short_time(double ns);

// Safe for a terminal, and cut in the middle if it is wider than `width`.
std::string fitted(std::string_view text, size_t width);
// The same in quotes, for use in a sentence.
std::string in_quotes(std::string_view name);

// Safe for a terminal and wrapped, words that are too long included.
std::string paragraph(std::string_view text, std::string_view bullet = "");

}  // namespace tare::cli
