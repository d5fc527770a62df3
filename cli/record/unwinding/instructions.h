// Finds the rule for code without CFI, by following its instructions to where it returns.
#pragma once

#include <array>
#include <string_view>

#include "record/unwinding/rule.h"

namespace tare::cli::unwinding {

// Code, in a file by its offset or in /proc/PID/mem by its address.
class CodeWindow {
 public:
  explicit CodeWindow(int fd) : fd_(fd) {}

  // At least an instruction's bytes, unless the code ends sooner.
  std::string_view at(uint64_t position);

 private:
  int fd_;
  uint64_t start_ = 0;
  size_t size_ = 0;
  std::array<char, 1024> bytes_{};
};

// It reads at most `most_instructions`.
Rule rule_by_instructions(CodeWindow &code, uint64_t position, int most_instructions);

}  // namespace tare::cli::unwinding
