#include "stat/passes.h"

#include <algorithm>

#include "support/counter_set.h"

namespace tare::cli::totals {
namespace {

void add_part(Pass &pass, const EventList &part) {
  const auto roomy = std::find_if(pass.begin(), pass.end(), [&part](const EventList &event_list) {
    return event_list.cgroup == part.cgroup &&
           event_list.events.size() + part.events.size() <= TARE_MAX_EVENTS &&
           event_list.list.size() + part.list.size() < TARE_MAX_LIST_LENGTH;
  });
  if (roomy == pass.end()) {
    pass.push_back(part);
  } else {
    roomy->list += ',' + part.list;
    roomy->events.insert(roomy->events.end(), part.events.begin(), part.events.end());
  }
}

bool has_counted_all_the_time(const CounterSet &set) {
  const std::vector<tare_detail> details = set.details();
  return std::all_of(details.begin(), details.end(), [](const tare_detail &detail) {
    const bool ran_throughout = detail.running_ns > 0 && detail.running_ns == detail.enabled_ns;
    return detail.error || detail.status == TARE_EXACT || ran_throughout;
  });
}

// The only way to know is to open the sets. The kernel does not say which counters an event may
// use, or who holds them.
bool has_room(Pass pass, const EventList &part, const tare_options &options) {
  add_part(pass, part);
  std::vector<CounterSet> sets;
  for (const EventList &event_list : pass) sets.emplace_back(event_list.list, options);
  for (const CounterSet &set : sets) check(tare_start(set.get()));
  return std::all_of(sets.begin(), sets.end(), has_counted_all_the_time);
}

}  // namespace

Pass pass_of_all(const std::vector<EventList> &parts) {
  Pass pass;
  for (const EventList &part : parts) add_part(pass, part);
  return pass;
}

std::vector<Pass> passes_that_fit(const std::vector<EventList> &parts, tare_options options) {
  if (options.scope != TARE_SCOPE_CPU) {  // this thread stands in for the command
    options.scope = TARE_SCOPE_THREAD;
    options.flags &= ~uint64_t{TARE_WITH_CHILDREN | TARE_NO_INHERIT | TARE_START_ON_EXEC};
    options.flags |= TARE_SYSCALL_READS | TARE_NO_PARKING;
  }
  std::vector<Pass> passes(1);
  for (const EventList &part : parts) {
    const auto roomy = std::find_if(passes.begin(), passes.end(), [&](const Pass &pass) {
      return pass.empty() || has_room(pass, part, options);
    });
    add_part(roomy == passes.end() ? passes.emplace_back() : *roomy, part);
  }
  return passes;
}

}  // namespace tare::cli::totals
