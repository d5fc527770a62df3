// The events to time.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace tare::cli::cost {

constexpr size_t most_events = 4;

using Names = std::vector<std::string>;

struct Events {
  Names names;  // a set of N events has the first N. Some repeat where there are too few
  bool hardware;
  std::string reason;        // why the events that are preferred to these cannot be counted
  std::string syscall_note;  // what the syscall path does beyond read() and ioctl()

  Names first(size_t count) const {
    return {names.begin(), names.begin() + static_cast<ptrdiff_t>(count)};
  }
};

// Hardware events if any can be counted, or else software events.
Events choose_events(size_t count);

}  // namespace tare::cli::cost
