// Why a request was slow: its evidence, less that of the usual request.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "profile/contention.h"
#include "profile/evidence.h"

namespace tare::cli::profile {

enum class Cause : uint8_t { cpu, page_faults, blocked, preempted, unknown };

const char *cause_name(Cause cause);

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
  Times extra;  // none is negative
  // The part of the extra preemption that any work as long as its extra work would have met.
  double wait_for_work = 0;
  std::vector<Excess> functions;  // the heaviest first
};

class Diagnostician {
 public:
  Diagnostician(const Profile &profile, const Requests &requests);

  Diagnosis diagnose(const Request &request) const;

  // The mean of the middle half of the requests.
  const Times &usual_times() const { return usual_times_; }
  double usual_faults() const { return usual_faults_; }
  double ns_per_event() const { return witness_.ns_per_event(); }

 private:
  struct Share {
    double samples = 0, weight = 0;
  };
  using Shares = std::unordered_map<Index, Share>;  // by function
  struct Usage {
    Shares self, with_callees, faults;
  };

  void add_usage(const Evidence &evidence, double scale, Usage &usage) const;
  void choose_cause(Diagnosis &diagnosis, bool has_extra_samples) const;
  const char *why_unsampled(const Evidence &evidence) const;
  static std::vector<Excess> excess_of(const Shares &own, const Shares &usual);
  static Index clear_leader(const std::vector<Excess> &excess, const Shares &usual);
  Index common_caller(const Usage &own, const Diagnosis &diagnosis) const;

  const Profile &profile_;
  Witness witness_;
  Contention contention_;
  Times usual_times_;
  double usual_faults_ = 0, usual_samples_ = 0;
  Usage usual_;
};

}  // namespace tare::cli::profile
