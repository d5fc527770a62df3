// A small process that starts each run and times it.
//
// A program's peak memory includes what its process had before exec. tare grows as it collects
// results, so the runs are started by a copy of tare that is forked at the beginning. The copy uses
// vfork, so that exec has no address space to tear down within the measured time.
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

// What one run used, including the children that it waited for.
struct Usage {
  int wait_status = 0;
  bool has_waited = false;  // it slept or blocked
  double elapsed_ns = 0;
  double cpu_ns = 0;
  double peak_bytes = 0;     // of the largest process
  double starter_bytes = 0;  // the starter's own peak, below which none can be measured
  // Empty unless the kernel stopped counting part of the run. It is an array so that it can be
  // sent.
  char why_counts_are_short[512]{};
};

class Starter {
 public:
  // Programs read and write /dev/null. `error_file` is for run() to send their errors to instead.
  Starter(Supervisor &supervisor, std::vector<Program> programs, int error_file);
  Starter(const Starter &) = delete;
  Starter &operator=(const Starter &) = delete;
  ~Starter();

  // `before_exec` is empty, or opens counters on the process while it is held just short of exec.
  // Signals are passed on as by Child::wait(). Throws an Error if the program cannot be executed.
  Usage run(size_t program, bool keep_errors, const std::function<void(pid_t)> &before_exec);

 private:
  Supervisor &supervisor_;
  std::vector<Program> programs_;
  Descriptor channel_;
  pid_t pid_ = -1;
};

}  // namespace tare::cli::compare
