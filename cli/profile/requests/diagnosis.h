// Finds why a request was slow, by comparing its evidence with that of the usual request.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "profile/requests/contention.h"
#include "profile/requests/counted_cause.h"

namespace tare::cli::profile {

struct Excess {
  Index function;
  uint64_t samples;
  double weight;  // beyond the usual request's
};

struct Diagnosis {
  Cause cause = Cause::unknown;
  Index function = none;
  const char *doubt = "";  // why the cause or the function is not known
  Evidence evidence;
  const UsualRequest *usual = nullptr;  // that it was judged against
  // How its latency divides, if that is known. `extra` is each part minus the usual request's, and
  // is never negative.
  std::optional<Times> times;
  Times extra;
  bool is_split = false;  // if not, `running` in these includes time off a CPU
  // On a busy CPU, more work also means more preemption. This much of the preemption is therefore
  // blamed on the extra work.
  double wait_for_work = 0;
  std::vector<Excess> functions;  // the heaviest first
};

class RequestDiagnoser {
 public:
  RequestDiagnoser(const Profile &profile, const Requests &requests);
  RequestDiagnoser(const RequestDiagnoser &) = delete;
  RequestDiagnoser &operator=(const RequestDiagnoser &) = delete;

  Diagnosis diagnose(const Request &request) const;

  const UsualRequests &usuals() const { return usuals_; }
  double ns_per_event() const { return gatherer_.ns_per_event(); }

 private:
  void compare_times(const Request &request, const Times &times, Diagnosis &diagnosis) const;
  void consult_readings(const Request &request, Diagnosis &diagnosis) const;
  void consult_counts(Diagnosis &diagnosis) const;
  void choose_function(const FunctionShares &own, Diagnosis &diagnosis) const;
  void cap_functions(Diagnosis &diagnosis) const;
  void choose_cause(Diagnosis &diagnosis, bool has_extra_samples) const;
  const char *why_unsampled(const Evidence &evidence) const;
  static std::vector<Excess> excess_of(const Shares &own, const Shares &usual);
  static Index clear_leader(const std::vector<Excess> &excess, const Shares &usual);
  Index common_caller(const FunctionShares &own, const Diagnosis &diagnosis) const;

  const Profile &profile_;
  EvidenceGatherer gatherer_;
  Contention contention_;
  UsualRequests usuals_;
  CountedCause counted_cause_;
};

}  // namespace tare::cli::profile
