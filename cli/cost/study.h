// What `tare cost` finds out, apart from how it is shown.
#pragma once

#include <vector>

#include "cost/calls.h"
#include "cost/outliers.h"
#include "cost/reads_in_work.h"
#include "cost/setup.h"
#include "cost/switches.h"

namespace tare::cli::cost {

struct Study : Setup {
  std::vector<CallCost> calls;
  std::vector<Outliers> outliers;
  std::vector<WorkloadCost> workloads;
  std::vector<SwitchCost> switches;
  int interrupted_by = 0;  // a signal

  // Without its folder, which may hold a user's name.
  std::string papi_file() const { return request.against.substr(request.against.rfind('/') + 1); }
};

Study run_study(const Request &request);

}  // namespace tare::cli::cost
