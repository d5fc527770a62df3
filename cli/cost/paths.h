// The events to time, and a set of them on each of the two paths.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "cost/operations.h"
#include "support/counter_set.h"

namespace tare::cli::cost {

enum class Path : uint8_t { user, syscall };

inline const char *path_name(Path path) {
  return path == Path::user ? "user" : "syscall";
}

struct Events {
  std::string list;
  size_t count;
  bool hardware;
  std::string reason;        // why the events that are preferred to these cannot be counted
  std::string syscall_note;  // what the syscall path does beyond read() and ioctl()
};

// Hardware events if any can be counted, or else software events.
Events choose_events();

// Throws if the path is missing here.
CounterSet open_on(Path path, const Events &events);

// Throws unless the operation takes the path, as it may not once the set has run.
void require_path(const CounterSet &set, const Operation &operation, Path path);

}  // namespace tare::cli::cost
