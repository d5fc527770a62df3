// Requests that begin and end at probes, in a program that has no marks.
#pragma once

#include <tare/sample.h>

#include <optional>
#include <string>

#include "record/probes/event_group.h"
#include "record/probes/kind.h"
#include "support/command_line.h"

namespace tare::cli::sampling {

// It must outlive the session that uses it.
class Probes {
 public:
  void declare(CommandLine &line);
  bool are_wanted() const { return !request_.empty(); }

  // Defines the probes, or throws. `pid` is the running process to record, or 0. Call it before
  // a child is started. The result is null if none were asked for.
  const tare_probes *define(int64_t pid);

 private:
  std::string request_;
  probes::KindSource kind_;
  bool only_lists_ = false;
  std::optional<probes::EventGroup> events_;
  tare_probes defined_{};
};

}  // namespace tare::cli::sampling
