#include "compare/starter.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>

#include "support/errors.h"
#include "support/privileged_child_check.h"

namespace tare::cli::compare {
namespace {

struct Order {
  size_t program;
  int keep_errors;
  int is_counted;  // the process is then held before exec, so that counters can be opened
};

struct Reply {
  pid_t held = 0;  // the process now waits for one byte
  int error = 0;   // from vfork or exec
  Usage usage = {};
};

// A program as exec takes it.
class ExecArguments {
 public:
  explicit ExecArguments(const Program &program) : words_(program.words) {
    for (char **variable = environ; *variable; variable++) {
      const std::string_view text = *variable, name = text.substr(0, text.find('='));
      const auto replaces = [name](const auto &own) { return own.first == name; };
      if (std::none_of(program.environment.begin(), program.environment.end(), replaces)) {
        variables_.emplace_back(text);
      }
    }
    for (const auto &[name, value] : program.environment) {
      variables_.emplace_back(name).append("=").append(value);
    }
    for (std::string &word : words_) argv_.push_back(word.data());
    for (std::string &variable : variables_) envp_.push_back(variable.data());
    argv_.push_back(nullptr);
    envp_.push_back(nullptr);
  }
  ExecArguments(ExecArguments &&) = default;  // the strings stay where they are

  void exec() const { execvpe(argv_[0], argv_.data(), envp_.data()); }

 private:
  std::vector<std::string> words_, variables_;
  std::vector<char *> argv_, envp_;
};

template <typename Message>
bool send_whole(int channel, const Message &message) {
  return send(channel, &message, sizeof message, MSG_NOSIGNAL) == sizeof message;
}

template <typename Message>
bool receive_whole(int channel, Message &message) {
  return TEMP_FAILURE_RETRY(recv(channel, &message, sizeof message, MSG_WAITALL)) == sizeof message;
}

double ns_of(timeval time) {
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_usec) * 1e3;
}

// Runs in the forked copy of tare. It calls as little as it can, so as to stay small.
class StarterProcess {
 public:
  StarterProcess(const std::vector<ExecArguments> &arguments, int channel, int null, int error_file)
      : arguments_(arguments), channel_(channel), null_(null), error_file_(error_file) {}

  [[noreturn]] void serve() {
    sigemptyset(&awaited_);
    for (const int number : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGCHLD}) {
      sigaddset(&awaited_, number);
    }
    sigprocmask(SIG_BLOCK, &awaited_, &programs_mask_);
    signal(SIGCHLD, SIG_DFL);
    dup2(null_, STDIN_FILENO);
    dup2(null_, STDOUT_FILENO);
    for (Order order{}; receive_whole(channel_, order) && send_whole(channel_, run(order));) {
    }
    _exit(0);
  }

 private:
  Reply run(const Order &order) {
    dup2(order.keep_errors ? error_file_ : null_, STDERR_FILENO);
    if (!order.is_counted) return start_and_wait(order);
    // Each run has a new check, or the margins of earlier runs would add up and hide a loss.
    std::optional<PrivilegedChildCheck> privileged_check;
    std::optional<std::string> cause;
    const auto noting_errors = [&cause](const auto &step) {
      try {
        step();
      } catch (const std::exception &error) {
        cause = error.what();
      }
    };
    noting_errors([&] { privileged_check.emplace(); });
    Reply reply = start_and_wait(order);
    if (privileged_check) noting_errors([&] { cause = privileged_check->why_counts_are_short(); });
    auto &text = reply.usage.why_counts_are_short;
    if (cause) cause->copy(text, sizeof text - 1);
    return reply;
  }

  Reply start_and_wait(const Order &order) {
    const pid_t pid = start(order);
    if (pid < 0) return {0, errno};
    Reply reply;
    rusage usage{}, own{};
    while (wait4(pid, &reply.usage.wait_status, WNOHANG, &usage) == 0) {
      siginfo_t cause{};
      const int number = sigwaitinfo(&awaited_, &cause);
      // Those of the terminal's keys have reached the program too.
      if (number > 0 && number != SIGCHLD && cause.si_code != SI_KERNEL) kill(pid, number);
    }
    reply.usage.elapsed_ns = static_cast<double>((Clock::now() - began_).count());
    getrusage(RUSAGE_SELF, &own);
    // Exiting counts as a voluntary switch, and so does being held.
    reply.usage.has_waited = usage.ru_nvcsw > 1 + order.is_counted;
    reply.usage.cpu_ns = ns_of(usage.ru_utime) + ns_of(usage.ru_stime);
    reply.usage.peak_bytes = static_cast<double>(usage.ru_maxrss) * 1024;
    reply.usage.starter_bytes = static_cast<double>(own.ru_maxrss) * 1024;
    return reply;
  }

  // posix_spawn cannot hold a process short of exec.
  // NOLINTBEGIN(bugprone-unsafe-functions,clang-analyzer-unix.Vfork)
  __attribute__((noinline)) pid_t start(const Order &order) {
    began_ = Clock::now();
    const pid_t pid = vfork();
    if (pid == 0) become_program(order);
    return pid;
  }
  // NOLINTEND(bugprone-unsafe-functions,clang-analyzer-unix.Vfork)

  // It shares the starter's memory until exec. The time that it is held for does not count.
  [[noreturn]] __attribute__((noinline, no_sanitize_address)) void become_program(
      const Order &order) {
    if (order.is_counted) {
      char go = 0;
      if (!send_whole(channel_, Reply{getpid()}) || !receive_whole(channel_, go)) _exit(1);
      began_ = Clock::now();
    }
    sigprocmask(SIG_SETMASK, &programs_mask_, nullptr);
    arguments_[order.program].exec();
    send_whole(channel_, Reply{0, errno});
    _exit(exit_not_found);
  }

  const std::vector<ExecArguments> &arguments_;
  int channel_, null_, error_file_;
  sigset_t awaited_{}, programs_mask_{};
  Clock::time_point began_;
};

// Where tare was started without a standard stream, a new descriptor would take its number.
Descriptor above_the_streams(int fd) {
  Descriptor copy(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!copy) throw os_error("cannot start the commands");
  return copy;
}

}  // namespace

Starter::Starter(Supervisor &supervisor, std::vector<Program> programs, int error_file)
    : supervisor_(supervisor), programs_(std::move(programs)) {
  const std::vector<ExecArguments> arguments(programs_.begin(), programs_.end());
  const Descriptor errors = above_the_streams(error_file);
  const Descriptor null = above_the_streams(Descriptor(open("/dev/null", O_RDWR)).get());
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
    throw os_error("cannot start the commands");
  }
  channel_ = above_the_streams(Descriptor(ends[0]).get());
  const Descriptor far_end = above_the_streams(Descriptor(ends[1]).get());
  pid_ = fork();
  if (pid_ < 0) throw os_error("cannot start the commands");
  if (pid_ > 0) return;

  close(channel_.get());
  supervisor.restore();
  StarterProcess(arguments, far_end.get(), null.get(), errors.get()).serve();
}

Starter::~Starter() {
  channel_ = Descriptor();
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

Usage Starter::run(size_t program, bool keep_errors,
                   const std::function<void(pid_t)> &before_exec) {
  send_whole(channel_.get(), Order{program, keep_errors, before_exec != nullptr});
  for (Reply reply;;) {
    if (supervisor_.sleep(std::nullopt, {channel_.get()}, pid_)) continue;
    if (!receive_whole(channel_.get(), reply)) {
      throw Error("the process that starts the commands was killed.");
    }
    if (reply.error) throw exec_error(programs_[program].words[0], reply.error);
    if (!reply.held) return reply.usage;
    before_exec(reply.held);
    send_whole(channel_.get(), char{});
  }
}

}  // namespace tare::cli::compare
