// --auto and --likwid: the libraries that give regions to a program that has no marks of tare's.
#pragma once

#include <string>
#include <vector>

#include "report/call_tree.h"
#include "support/child.h"
#include "support/command_line.h"

namespace tare::cli::launch {

struct Hook;

class Hooks {
 public:
  void declare(CommandLine &line);

  // The shell splits `--auto mpi, openmp` in two, so "openmp" looks like the start of the command.
  // If that has happened, this moves the word to the list of hooks. More options may follow it, so
  // parse the rest of `command`.
  bool take_back_word(std::vector<std::string> &command);

  bool were_asked_for() const { return likwid_ || !lists_.empty(); }

  // Adds the variables that load the hooks. One that is unknown or cannot be loaded is named in a
  // warning, and left out.
  void load(std::vector<std::string> &command, Child::Environment &environment);

  // Whether a hook was loaded whose regions have addresses for names; see report/code_names.h.
  bool store_addresses() const;

  // Says why a hook that was loaded may have added nothing to the regions.
  void explain_silence(const report::CallTree &regions) const;

 private:
  std::vector<const Hook *> chosen() const;

  std::vector<std::string> lists_;
  bool likwid_ = false;
  std::vector<const Hook *> loaded_;
};

}  // namespace tare::cli::launch
