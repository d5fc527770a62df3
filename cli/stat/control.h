// perf's --control: commands come from a descriptor or a FIFO, and another may take the answers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/descriptor.h"

namespace tare::cli::totals {

class Control {
 public:
  // Throws unless the channel is absent, or is "fd:N[,N]" or "fifo:PATH[,PATH]" and can be opened.
  explicit Control(const std::optional<std::string> &channel);

  // What to wait on for commands. Nothing once the other end has closed.
  std::vector<int> descriptors() const;

  // The commands that have come. It does not wait.
  std::vector<std::string> take_commands();

  void acknowledge() const;

 private:
  Descriptor commands_, answers_;
  std::string unfinished_;
};

}  // namespace tare::cli::totals
