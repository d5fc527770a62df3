#include "record/unwinding/instructions.h"

#include <unistd.h>

#include <algorithm>

namespace tare::cli::unwinding {

std::string_view CodeWindow::at(uint64_t position) {
  constexpr size_t longest_instruction = 16;
  if (size_ < longest_instruction || position - start_ > size_ - longest_instruction) {
    start_ = position;
    const ssize_t got = pread(fd_, bytes_.data(), bytes_.size(), static_cast<off_t>(position));
    size_ = static_cast<size_t>(std::max<ssize_t>(got, 0));
  }
  return std::string_view(bytes_.data(), size_).substr(position - start_);
}

#if !defined(TARE_HAS_ZYDIS) && !defined(__aarch64__)
Rule rule_by_instructions(CodeWindow &, uint64_t, int) {
  return Rule::of_kind(Rule::Kind::lost);
}
#endif

}  // namespace tare::cli::unwinding
