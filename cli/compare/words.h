#pragma once

#include <string>
#include <vector>

namespace tare::cli::compare {

struct Words {
  std::vector<std::string> words;
  char unexpanded = 0;  // the first $, ~ or wildcard that a shell would have expanded
};

// Splits a command at spaces, with a shell's quotes and backslashes. Throws a UsageError for one
// that is empty, or that only a shell could run.
Words split_command(const std::string &command);

}  // namespace tare::cli::compare
