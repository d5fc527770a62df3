// A slow request is compared with the usual request of its kind. That is the mean of the middle
// half of the requests, ranked by latency.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "profile/requests/evidence.h"
#include "profile/requests/requests.h"

namespace tare::cli::profile {

// With fewer, a slow request or two would be taken for the usual one.
constexpr size_t least_of_a_kind = 5;

struct Share {
  double samples = 0, weight = 0;
};
using Shares = std::unordered_map<Index, Share>;  // by function

struct FunctionShares {
  Shares self, with_callees, faults;

  void add(const Profile &profile, const EvidenceGatherer &gatherer, const Evidence &evidence,
           double scale);
};

struct UsualRequest {
  Times times;
  bool exists = true;        // if not, all that a request did counts as extra
  bool is_split = false;     // if not, `running` includes its time off a CPU
  bool has_faults = false;   // whether they were sampled
  bool was_sampled = false;  // for all of its time
  double faults = 0, samples = 0;
  FunctionShares function_shares;
  UsualCounts counts;
};

// Whether most requests belong to many kinds with few requests each. The kinds are then more like
// ids than categories.
bool kinds_are_mostly_rare(const Requests &requests);

// Works out each usual request when it is first needed.
class UsualRequests {
 public:
  UsualRequests(const Profile &profile, const EvidenceGatherer &gatherer, const Requests &requests);

  const UsualRequest &of_all() const;
  // A kind with too few requests has no usual request of its own. If kinds_are_mostly_rare(), all
  // such kinds share one.
  const UsualRequest &of_kind(Index kind) const;

 private:
  std::vector<const Request *> choose(const Ranking &ranking, UsualRequest &usual) const;
  UsualRequest mean_of(const Ranking &ranking) const;

  const Profile &profile_;
  const EvidenceGatherer &gatherer_;
  const Requests &requests_;
  std::unordered_map<Index, const Ranking *> common_kinds_;
  mutable std::unordered_map<Index, UsualRequest> by_kind_;
  mutable std::optional<UsualRequest> all_, rare_;
};

}  // namespace tare::cli::profile
