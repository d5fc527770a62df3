#pragma once

#include <fcntl.h>

#include <cstdint>
#include <optional>
#include <string>

#include "support/descriptor.h"

namespace tare::cli::probes {

constexpr const char *definitions_file = "uprobe_events";
// Never O_TRUNC, which removes everybody's probes.
constexpr int to_append = O_WRONLY | O_APPEND;

// The kernel's tracing folder: a mounted one, or else a mount of its own that is attached nowhere.
class Tracefs {
 public:
  // Takes the first in which `file` opens with `flags`, or throws an Error that names the right.
  Tracefs(const char *file, int flags);

  Descriptor open(const std::string &file, int flags) const;
  std::string read(const std::string &file) const;
  // `event` is GROUP/NAME.
  std::optional<uint64_t> event_id(const std::string &event) const;

  int descriptor() const { return root_.get(); }
  bool is_detached() const { return is_detached_; }

 private:
  Descriptor root_;
  bool is_detached_ = false;
};

}  // namespace tare::cli::probes
