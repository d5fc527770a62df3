#include "support/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "support/output.h"

namespace tare::cli {
namespace {

volatile std::sig_atomic_t noted_signal = 0;
bool progress_is_showing = false;

constexpr const char *erase_to_margin = "\x1b[K";

bool is_capable_terminal() {
  const char *terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) && !(terminal && std::string_view(terminal) == "dumb");
}

}  // namespace

void catch_interruptions() {
  struct sigaction action {};
  action.sa_handler = [](int number) { noted_signal = number; };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

int interruption() {
  return noted_signal;
}

void show_progress(const std::string &step, double share) {
  using namespace std::chrono_literals;
  const auto now = std::chrono::steady_clock::now();
  static auto due = now + 1s;
  if (now < due || !is_capable_terminal()) return;
  due = now + 200ms;
  progress_is_showing = true;
  write_error(fmt::format("\r{}: {:.0f}%\x1b[K", step, 100 * share));
}

void clear_progress() {
  if (std::exchange(progress_is_showing, false)) write_error("\r\x1b[K");
}

RepeatProgress::RepeatProgress(int64_t runs)
    : runs_(runs), is_shown_(runs > 1 && is_capable_terminal()) {}

RepeatProgress::~RepeatProgress() {
  if (is_shown_) write_error(erase_to_margin);
}

// It stands at the right margin and the cursor is put back, so the command's output stays whole.
void RepeatProgress::show(int64_t runs_done) const {
  if (!is_shown_) return;
  std::string text = fmt::format("run {} of {}", runs_done + 1, runs_);
  if (runs_done > 0) {
    const std::chrono::duration<double> left =
        (std::chrono::steady_clock::now() - start_) / runs_done * (runs_ - runs_done);
    if (left.count() >= 1) text += fmt::format(", {:.0f} s left", left.count());
  }
  constexpr const char *save_cursor = "\0337", *restore_cursor = "\0338";
  write_error(fmt::format("{}{}\x1b[999C\x1b[{}D{}{}", erase_to_margin, save_cursor, text.size(),
                          text, restore_cursor));
}

}  // namespace tare::cli
