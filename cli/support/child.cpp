#include "support/child.h"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cstdlib>

#include "support/errors.h"
#include "support/text.h"

namespace tare::cli {
namespace {

// One byte on the channel lets the child go. It answers with exec's errno, or exec closes its end.
[[noreturn]] void hold_then_exec(const Supervisor &supervisor, int channel, char *const *argv) {
  char go = 0;
  if (TEMP_FAILURE_RETRY(recv(channel, &go, 1, 0)) == 1) {
    supervisor.restore();
    execvp(argv[0], argv);
    const int number = errno;
    send(channel, &number, sizeof number, MSG_NOSIGNAL);
  }
  _exit(exit_not_found);
}

// exec's errno does not tell: EACCES may come from a folder on PATH, ENOENT from an interpreter.
std::optional<struct stat> find_program(const std::string &program) {
  struct stat file {};
  if (program.find('/') != std::string::npos) {
    return stat(program.c_str(), &file) == 0 ? std::optional(file) : std::nullopt;
  }
  const char *path = std::getenv("PATH");
  for (const std::string_view folder : split(path ? path : "/bin:/usr/bin", ':')) {
    const std::string candidate = fmt::format("{}/{}", folder.empty() ? "." : folder, program);
    if (stat(candidate.c_str(), &file) == 0 && !S_ISDIR(file.st_mode)) return file;
  }
  return std::nullopt;
}

double seconds_of(timeval time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

Error exec_error(const std::string &program, int number) {
  const auto failure = [&program](const std::string &cause, int status) {
    return Error(fmt::format("cannot run \"{}\": {}.", program, cause), status);
  };
  const std::optional<struct stat> file = find_program(program);
  const bool searched = program.find('/') == std::string::npos;
  if (!file && searched) {
    const bool is_here = access(program.c_str(), F_OK) == 0;
    return failure(is_here ? fmt::format("it is not on PATH. Write ./{} for the one here", program)
                           : "command not found",
                   exit_not_found);
  }
  if (!file)
    return failure(strerror(number), number == ENOENT ? exit_not_found : exit_not_executable);
  if (S_ISDIR(file->st_mode)) return failure("it is a directory", exit_not_executable);
  if (number == ENOENT) {
    return failure("its interpreter was not found. Check its #! line, which must not end in CRLF",
                   exit_not_executable);
  }
  if (number == EACCES) {
    return failure("permission denied. Check that it is executable, with `ls -l`",
                   exit_not_executable);
  }
  return failure(strerror(number), exit_not_executable);
}

Child::Child(Supervisor &supervisor, std::vector<std::string> command,
             const Environment &environment)
    : supervisor_(supervisor), program_(command.at(0)) {
  std::vector<char *> argv;
  argv.reserve(command.size() + 1);
  for (std::string &word : command) argv.push_back(word.data());
  argv.push_back(nullptr);

  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
    throw os_error("cannot start \"" + program_ + '"');
  }
  channel_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  pid_ = fork();
  if (pid_ < 0) throw os_error("cannot start \"" + program_ + '"');
  if (pid_ > 0) return;

  close(ends[0]);
  for (const auto &[name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
  hold_then_exec(supervisor, far_end.get(), argv.data());
}

Child::~Child() {
  if (channel_) shutdown(channel_.get(), SHUT_RDWR);
  try {
    wait();
  } catch (const std::exception &) {
    reap(0);
  }
}

void Child::release() {
  const Descriptor channel = std::move(channel_);
  int number = 0;
  // A child that was killed while held gives no answer, and wait() reports it.
  send(channel.get(), "", 1, MSG_NOSIGNAL);
  if (TEMP_FAILURE_RETRY(recv(channel.get(), &number, sizeof number, MSG_WAITALL)) > 0) {
    throw exec_error(program_, number);
  }
}

ChildEnd Child::wait() {
  return *wait(std::nullopt);
}

std::optional<ChildEnd> Child::wait(Deadline deadline, const std::vector<int> &readable) {
  for (bool signalled = true;; signalled = supervisor_.sleep(deadline, readable, pid_)) {
    reap(WNOHANG);
    if (end_ || !signalled) return end_;
  }
}

void Child::terminate() const {
  if (!end_) kill(pid_, SIGTERM);
}

void Child::reap(int options) {
  int status = 0;
  rusage usage{};
  if (end_ || TEMP_FAILURE_RETRY(wait4(pid_, &status, options, &usage)) != pid_) return;
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  end_ = ChildEnd{signal ? exit_by_signal + signal : WEXITSTATUS(status), signal,
                  seconds_of(usage.ru_utime), seconds_of(usage.ru_stime)};
}

}  // namespace tare::cli
