#include "support/output.h"

#include <cstdio>
#include <string>

#include "support/errors.h"
#include "support/text.h"

namespace tare::cli {
namespace {

[[noreturn]] void fail_to_write() {
  const int number = errno;
  throw os_error("cannot write to standard output", number);
}

}  // namespace

void write_out(std::string_view text) {
  if (!text.empty() && std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    fail_to_write();
  }
}

void flush_out() {
  if (std::fflush(stdout) != 0 || std::ferror(stdout)) fail_to_write();
}

void write_error(std::string_view text) {
  if (!text.empty()) (void)std::fwrite(text.data(), 1, text.size(), stderr);
}

void warn(std::string_view message) {
  std::string text = "tare: ";
  for (const std::string_view line : split(message, '\n')) text += terminal_safe(line) + '\n';
  write_error(text);
}

}  // namespace tare::cli
