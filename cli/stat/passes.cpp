#include "stat/passes.h"

#include <algorithm>

#include "support/counter_set.h"

namespace tare::cli::totals {
namespace {

// Cuts the list at the commas that are outside braces and between names. The library has told the
// names apart already, so their syntax need not be known here.
std::vector<Pass> indivisible_parts(const std::string &list,
                                    const std::vector<std::string> &names) {
  std::vector<Pass> parts(1);
  size_t part_begin = 0, name_end = 0;
  bool in_braces = false;
  for (size_t event = 0; event < names.size(); event++) {
    size_t at = name_end;
    // The comma comes first, since a name could also be read into the modifiers of braces.
    for (bool past_comma = event == 0; at < list.size(); at++) {
      if (past_comma && list.compare(at, names[event].size(), names[event]) == 0) break;
      if (list[at] == '{' || list[at] == '}') in_braces = list[at] == '{';
      if (list[at] != ',') continue;
      past_comma = true;
      if (in_braces || parts.back().events.empty()) continue;
      parts.back().list = list.substr(part_begin, at - part_begin);
      parts.emplace_back();
      part_begin = at + 1;
    }
    if (at == list.size())
      throw Error("--exact cannot divide the list at \"" + names[event] + "\".");
    name_end = at + names[event].size();
    parts.back().events.push_back(event);
  }
  parts.back().list = list.substr(part_begin);
  return parts;
}

// Only a trial can tell: the kernel does not say which counters an event may use, or who holds
// them.
bool counts_all_the_time(const std::string &list, const tare_options &options) {
  const CounterSet set(list, options);
  check(tare_start(set.get()));
  const std::vector<tare_detail> details = set.details();
  return std::all_of(details.begin(), details.end(), [](const tare_detail &detail) {
    const bool ran_throughout = detail.running_ns > 0 && detail.running_ns == detail.enabled_ns;
    return detail.error || detail.status == TARE_EXACT || ran_throughout;
  });
}

}  // namespace

std::vector<Pass> passes_that_fit(const std::string &list, const std::vector<std::string> &names,
                                  tare_options options) {
  if (options.scope != TARE_SCOPE_CPU) {  // this thread stands in for the command
    options.scope = TARE_SCOPE_THREAD;
    options.flags &= ~uint64_t{TARE_WITH_CHILDREN | TARE_START_ON_EXEC};
    options.flags |= TARE_SYSCALL_READS | TARE_NO_PARKING;
  }
  std::vector<Pass> passes;
  for (const Pass &part : indivisible_parts(list, names)) {
    const auto roomy = std::find_if(passes.begin(), passes.end(), [&](const Pass &pass) {
      return counts_all_the_time(pass.list + ',' + part.list, options);
    });
    if (roomy == passes.end()) {
      passes.push_back(part);
    } else {
      roomy->list += ',' + part.list;
      roomy->events.insert(roomy->events.end(), part.events.begin(), part.events.end());
    }
  }
  return passes;
}

}  // namespace tare::cli::totals
