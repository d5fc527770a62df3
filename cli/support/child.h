// Runs the user's program, with its streams, signals and limits as they would be without tare.
//
//   Supervisor supervisor;
//   Child child(supervisor, {"gzip", "file"});
//   ... open events on child.pid() ...
//   child.release();
//   return child.wait().status;
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "support/descriptor.h"
#include "support/errors.h"
#include "support/supervisor.h"

namespace tare::cli {

constexpr int exit_not_executable = 126;
constexpr int exit_not_found = 127;
constexpr int exit_by_signal = 128;  // plus the signal's number

struct ChildEnd {
  int status;  // as a shell would give it
  int signal;  // the one that ended the program, or 0
  double user_seconds;
  double system_seconds;
};

// Why exec failed with this errno, and the status 126 or 127.
Error exec_error(const std::string &program, int number);

class Child {
 public:
  using Environment = std::vector<std::pair<std::string, std::string>>;

  // Forks, and holds the child just short of exec. `environment` is set on top of tare's own.
  Child(Supervisor &supervisor, std::vector<std::string> command,
        const Environment &environment = {});
  Child(const Child &) = delete;
  Child &operator=(const Child &) = delete;
  // A program that is still held never runs. One that is running is waited for.
  ~Child();

  pid_t pid() const { return pid_; }

  // Returns once the program has started, or throws an Error with status 126 or 127.
  void release();

  // Signals sent to tare are passed on meanwhile. Ctrl-C ends the wait only by ending the program.
  ChildEnd wait();
  // Gives nothing if the deadline passes, or one of `readable` is ready, before the program ends.
  std::optional<ChildEnd> wait(Deadline deadline, const std::vector<int> &readable = {});

  // Asks the program to end, with SIGTERM.
  void terminate() const;

 private:
  void reap(int options);

  Supervisor &supervisor_;
  std::string program_;
  Descriptor channel_;
  pid_t pid_ = -1;
  std::optional<ChildEnd> end_;
};

}  // namespace tare::cli
