// A small process that starts each run and times it.
//
// The kernel takes the memory that a process had before exec for part of its peak. tare's own
// grows with the results, so the runs come from a copy of tare that is made at the beginning. That
// copy uses vfork, which leaves exec no address space to tear down within the measured time.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/child.h"

namespace tare::cli::compare {

struct Program {
  std::vector<std::string> words;
  Child::Environment environment;  // on top of tare's own
};

// Of a program, and the children that it waited for.
struct Usage {
  int wait_status = 0;
  bool has_waited = false;  // for anything but a CPU
  double elapsed_ns = 0;
  double cpu_ns = 0;
  double peak_bytes = 0;     // of the largest process
  double starter_bytes = 0;  // no peak can be lower
};

class Starter {
 public:
  // Programs read and write /dev/null. `error_file` is for run() to send their errors to instead.
  Starter(Supervisor &supervisor, std::vector<Program> programs, int error_file);
  Starter(const Starter &) = delete;
  Starter &operator=(const Starter &) = delete;
  ~Starter();

  // `before_exec`, unless empty, is called with the process held just short of exec. Signals are
  // passed on as by Child::wait(). Throws an Error if the program cannot be executed.
  Usage run(size_t program, bool keep_errors, const std::function<void(pid_t)> &before_exec);

 private:
  Supervisor &supervisor_;
  std::vector<Program> programs_;
  Descriptor channel_;
  pid_t pid_ = -1;
};

}  // namespace tare::cli::compare
