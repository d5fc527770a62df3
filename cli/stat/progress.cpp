#include "stat/progress.h"

#include <fmt/format.h>

#include <cstdlib>
#include <string>

#include "support/output.h"

namespace tare::cli::totals {
namespace {

constexpr const char *erase_to_margin = "\x1b[K";

bool is_capable_terminal() {
  const char *terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) && !(terminal && std::string_view(terminal) == "dumb");
}

}  // namespace

Progress::Progress(int64_t runs) : runs_(runs), is_shown_(runs > 1 && is_capable_terminal()) {}

Progress::~Progress() {
  if (is_shown_) write_error(erase_to_margin);
}

// It stands at the right margin and the cursor is put back, so the command's output stays whole.
void Progress::show(int64_t runs_done) const {
  if (!is_shown_) return;
  std::string text = fmt::format("run {} of {}", runs_done + 1, runs_);
  if (runs_done > 0) {
    const std::chrono::duration<double> left =
        (Clock::now() - start_) / runs_done * (runs_ - runs_done);
    if (left.count() >= 1) text += fmt::format(", {:.0f} s left", left.count());
  }
  constexpr const char *save_cursor = "\0337", *restore_cursor = "\0338";
  write_error(fmt::format("{}{}\x1b[999C\x1b[{}D{}{}", erase_to_margin, save_cursor, text.size(),
                          text, restore_cursor));
}

}  // namespace tare::cli::totals
