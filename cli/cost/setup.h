// What the user asked for, and what every experiment starts from.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cost/events.h"
#include "cost/host.h"
#include "cost/operations.h"
#include "cost/series.h"

namespace tare::cli::cost {

struct Request {
  size_t iterations = 1'000'000;
  bool iterations_given = false;
  size_t least_events = 2, most_events = 2;
  std::vector<Operation> operations;
  Names workloads;
  size_t stream_mib = 0;  // 0 to go by the cache's size
  bool outliers = false;
  bool plant = false;
  bool context_switch = false;
  std::string against;
  std::string raw_file;
};

struct Setup {
  Request request;
  Host host;
  Events events;
  Timer timer;
  std::string user_mechanism;  // as tare_path_name() gives it; empty if that path is missing
  std::string papi_version;    // empty without --against

  // tare's two paths, and then the other library if there is one.
  std::vector<Subject> subjects(size_t size) const {
    std::vector<Subject> all = {{Path::user, false, events.first(size), ""},
                                {Path::syscall, false, events.first(size), ""}};
    if (!request.against.empty()) {
      all.push_back({Path::papi, false, events.first(size), request.against});
    }
    return all;
  }

  // The time limit of one row. There is none if the user gave a number of calls.
  std::optional<double> most_ns_a_row() const {
    return request.iterations_given ? std::nullopt : std::optional<double>(2e8);
  }
};

}  // namespace tare::cli::cost
