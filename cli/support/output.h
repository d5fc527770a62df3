// Standard output, where a failed write is an Error, and standard error, where it is ignored.
#pragma once

#include <fmt/format.h>

#include <string_view>
#include <utility>

namespace tare::cli {

void write_out(std::string_view text);
void flush_out();

template <typename... Arguments>
void print_out(fmt::format_string<Arguments...> format, Arguments &&...arguments) {
  write_out(fmt::format(format, std::forward<Arguments>(arguments)...));
}

void write_error(std::string_view text);

// Writes "tare: MESSAGE" to standard error, each of its lines made safe for a terminal.
void warn(std::string_view message);

}  // namespace tare::cli
