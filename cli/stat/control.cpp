#include "stat/control.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <climits>
#include <csignal>

#include "support/command_line.h"
#include "support/errors.h"
#include "support/text.h"

namespace tare::cli::totals {
namespace {

constexpr size_t longest_command = 1024;

int inherited_descriptor(std::string_view number, int unfit_mode) {
  const auto fd = static_cast<int>(
      parse_integer("A descriptor of --control", std::string(number), {0, INT_MAX}));
  const int flags = fcntl(fd, F_GETFL);
  if (flags >= 0 && (flags & O_ACCMODE) != unfit_mode) return fd;
  throw Error(
      fmt::format("--control cannot {} descriptor {}. Open it first, as with `exec {}<>FIFO`.",
                  unfit_mode == O_WRONLY ? "read" : "write to", fd, fd));
}

// The command keeps the original, as it is often the one that writes the commands.
Descriptor copy_of(int fd) {
  Descriptor copy(fcntl(fd, F_DUPFD_CLOEXEC, 0));
  if (!copy) throw os_error("cannot keep the descriptor of --control");
  return copy;
}

// Opened both ways, a FIFO neither waits for its other end nor ends when that closes.
Descriptor open_fifo(const std::string &path) {
  struct stat file {};
  if (stat(path.c_str(), &file) < 0 || !S_ISFIFO(file.st_mode)) {
    throw Error(fmt::format("--control finds no FIFO at \"{}\". Make one with mkfifo.", path));
  }
  Descriptor fifo(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  if (!fifo) throw os_error("cannot open \"" + path + '"');
  return fifo;
}

bool is_ready(const Descriptor &descriptor, short events) {
  pollfd watched{descriptor.get(), events, 0};
  return descriptor && poll(&watched, 1, 0) > 0;
}

}  // namespace

Control::Control(const std::optional<std::string> &channel) {
  if (!channel) return;
  const bool is_fifo = channel->rfind("fifo:", 0) == 0;
  const std::vector<std::string_view> ends =
      split(std::string_view(*channel).substr(channel->find(':') + 1), ',');
  if ((!is_fifo && channel->rfind("fd:", 0) != 0) || ends.size() > 2) {
    throw UsageError(
        fmt::format("--control takes fd:N[,N] or fifo:PATH[,PATH], not \"{}\".", *channel));
  }
  const bool has_answers = ends.size() > 1 && !ends[1].empty();
  if (is_fifo) {
    commands_ = open_fifo(std::string(ends[0]));
    if (has_answers) answers_ = open_fifo(std::string(ends[1]));
    return;
  }
  // Both are checked first, as a copy may take the number of one that is not open.
  const int commands = inherited_descriptor(ends[0], O_WRONLY);
  if (has_answers) answers_ = copy_of(inherited_descriptor(ends[1], O_RDONLY));
  commands_ = copy_of(commands);
}

std::vector<int> Control::descriptors() const {
  return commands_ ? std::vector{commands_.get()} : std::vector<int>();
}

std::vector<std::string> Control::take_commands() {
  std::vector<std::string> commands;
  if (!is_ready(commands_, POLLIN)) return commands;
  char buffer[PIPE_BUF];
  const ssize_t length = read(commands_.get(), buffer, sizeof buffer);
  if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR)) commands_ = Descriptor();
  const auto finish = [&] {
    if (!trim(unfinished_).empty()) commands.emplace_back(trim(unfinished_));
    unfinished_.clear();
  };
  for (ssize_t i = 0; i < length; i++) {
    if (buffer[i] == '\n' || buffer[i] == '\0') {
      finish();
    } else if (unfinished_.size() < longest_command) {
      unfinished_ += buffer[i];
    }
  }
  // perf lets a writer leave the newline out.
  if (unfinished_ == "enable" || unfinished_ == "disable" || unfinished_ == "ping") finish();
  return commands;
}

// perf sends the NUL too, and its clients read five bytes. One that has gone or never reads must
// not cost the counts.
void Control::acknowledge() const {
  static const char answer[] = "ack\n";
  if (!is_ready(answers_, POLLOUT)) return;
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  (void)!write(answers_.get(), answer, sizeof answer);
  (void)std::signal(SIGPIPE, before);
}

}  // namespace tare::cli::totals
