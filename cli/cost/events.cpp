#include "cost/events.h"

#include "cost/paths.h"
#include "support/counter_set.h"
#include "support/errors.h"
#include "support/text.h"

namespace tare::cli::cost {
namespace {

// The first event, never a count of switches, has the plain reason that read() was asked for.
std::string unusual_path_reason(const CounterSet &set) {
  const std::vector<tare_detail> details = set.details();
  for (const tare_detail &detail : details) {
    if (std::string_view(detail.path_reason) != details[0].path_reason) return detail.path_reason;
  }
  return "";
}

bool add_if_countable(Events &events, const std::string &name, Names &reasons) {
  events.names.push_back(name);
  try {
    const CounterSet set(join(events.names, ","), options_for(Path::syscall, false));
    events.syscall_note = unusual_path_reason(set);
    return true;
  } catch (const Error &error) {
    events.names.pop_back();
    reasons.emplace_back(error.what());
    return false;
  }
}

}  // namespace

Events choose_events(size_t count) {
  const Names hardware = {"cycles", "instructions", "branches", "branch-misses"};
  const Names software = {"task-clock", "context-switches", "cpu-migrations", "cpu-clock"};
  Events events{};
  Names reasons;
  events.hardware = add_if_countable(events, hardware[0], reasons);
  if (!events.hardware && !add_if_countable(events, software[0], reasons)) {
    throw Error(reasons.back());
  }
  const Names &preferred = events.hardware ? hardware : software;
  for (size_t i = 1; i < preferred.size() && events.names.size() < count; i++) {
    add_if_countable(events, preferred[i], reasons);
  }
  for (size_t i = 0; events.names.size() < count; i++) {
    events.names.push_back(std::string(events.names[i]));
  }
  events.reason = join(reasons, "\n");
  return events;
}

}  // namespace tare::cli::cost
