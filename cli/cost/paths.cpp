#include "cost/paths.h"

#include <fmt/core.h>
#include <strings.h>

#include <cstdlib>

#include "support/text.h"

namespace tare::cli::cost {
namespace {

bool parking_is_off() {
  const char *setting = std::getenv("TARE_STOP");
  return setting && strcasecmp(std::string(trim(setting)).c_str(), "disable") == 0;
}

// The first event, never a count of switches, has the plain reason that read() was asked for.
std::string unusual_path_reason(const CounterSet &set) {
  const std::vector<tare_detail> details = set.details();
  for (const tare_detail &detail : details) {
    if (std::string_view(detail.path_reason) != details[0].path_reason) return detail.path_reason;
  }
  return "";
}

}  // namespace

Events choose_events() {
  // Counting switches takes a privilege that task-clock does not.
  const Events candidates[] = {{"cycles,instructions", 2, true, "", ""},
                               {"task-clock,context-switches", 2, false, "", ""},
                               {"task-clock", 1, false, "", ""}};
  std::string reasons, last_reason;
  for (Events events : candidates) {
    try {
      events.syscall_note = unusual_path_reason(open_on(Path::syscall, events));
      events.reason = reasons;
      return events;
    } catch (const Error &error) {
      last_reason = error.what();
      reasons += (reasons.empty() ? "" : "\n") + last_reason;
    }
  }
  throw Error(last_reason);
}

CounterSet open_on(Path path, const Events &events) {
  tare_options options{};
  options.flags = TARE_REQUIRE_ALL;
  options.flags |= path == Path::user ? TARE_REQUIRE_FAST : TARE_SYSCALL_READS | TARE_NO_PARKING;
  return CounterSet(events.list, options);
}

void require_path(const CounterSet &set, const Operation &operation, Path path) {
  if (path == Path::user && operation.needs_parking && parking_is_off()) {
    throw Error("TARE_STOP=disable makes every start and stop a system call. Unset it.");
  }
  for (const tare_detail &detail : set.details()) {
    if ((detail.path == TARE_PATH_SYSCALL) != (path == Path::syscall)) {
      throw Error(fmt::format("\"{}\" took the {} path: {}", detail.name,
                              tare_path_name(detail.path), detail.path_reason));
    }
  }
}

}  // namespace tare::cli::cost
