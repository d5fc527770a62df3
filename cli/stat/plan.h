// From the names that were typed to the lists that are opened.
#pragma once

#include <tare/tare.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "stat/passes.h"
#include "stat/places.h"
#include "stat/request.h"
#include "support/descriptor.h"

namespace tare::cli::totals {

// An event's encoding for the kernel. It identifies the event, whichever name was typed.
struct EventIdentity {
  uint64_t type = UINT64_MAX;  // no kernel event has it; formulas keep it
  uint64_t config = 0;
  std::string domain;  // its modes and PMUs, which both sides of a ratio must share

  bool is(uint64_t of_type, uint64_t of_config) const {
    return type == of_type && config == of_config;
  }
  bool is_clock() const;
};

// perf's user_time and system_time, which the kernel tells tare as the command ends.
enum class CommandTime : uint8_t { none, user, system };

struct Event {
  std::string name;  // as it is shown: with :u if kernel mode had to be left out
  std::string unit;
  EventIdentity identity;
  bool is_fractional = false;
  bool is_metric = false;
  bool follows_tasks = false;  // see Entry::follows_tasks()
  bool is_system_wide = false;
  bool is_one_for_all = false;  // a time that is the same at every place
  CommandTime command_time = CommandTime::none;
  std::string cgroup;
  std::string encoding;  // for -vv
};

struct Plan {
  std::vector<Event> events;
  std::vector<Place> places;
  std::vector<Pass> passes;                   // several only for --exact
  tare_options options{};                     // all but the place and the cgroup
  std::map<std::string, Descriptor> cgroups;  // their directories, by name
  std::vector<std::string> notes;
};

// Throws if a name is unknown. The plan refers to the request.
Plan make_plan(const Request &request);

}  // namespace tare::cli::totals
