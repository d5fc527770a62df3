#include "support/progress.h"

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
  const char *terminal = std::getenv("TERM");
  if (now < due || !isatty(STDERR_FILENO) || (terminal && std::string_view(terminal) == "dumb")) {
    return;
  }
  due = now + 200ms;
  progress_is_showing = true;
  write_error(fmt::format("\r{}: {:.0f}%\x1b[K", step, 100 * share));
}

void clear_progress() {
  if (std::exchange(progress_is_showing, false)) write_error("\r\x1b[K");
}

}  // namespace tare::cli
