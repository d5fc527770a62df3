// The usual request, against which a slow one is judged: the mean of the middle half of its kind.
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

struct Usual {
  Times times;
  bool exists = true;        // if not, it did nothing, so all that a request did is extra
  bool is_split = false;     // if not, `running` includes its time off a CPU
  bool has_faults = false;   // whether they were sampled
  bool was_sampled = false;  // for all of its time
  double faults = 0, samples = 0;
  FunctionShares function_shares;
  UsualCounts counts;
};

// Whether most requests are of many kinds with too few. Their kinds then name single requests, and
// do not sort them.
bool kinds_are_mostly_rare(const Requests &requests);

// Works out each when it is first asked for.
class Usuals {
 public:
  Usuals(const Profile &profile, const EvidenceGatherer &gatherer, const Requests &requests);

  const Usual &of_all() const;
  // If the kind has too few requests, that of all such kinds where they are mostly rare.
  const Usual &of_kind(Index kind) const;

 private:
  std::vector<const Request *> choose(const Ranking &ranking, Usual &usual) const;
  Usual mean_of(const Ranking &ranking) const;

  const Profile &profile_;
  const EvidenceGatherer &gatherer_;
  const Requests &requests_;
  std::unordered_map<Index, const Ranking *> common_kinds_;
  mutable std::unordered_map<Index, Usual> by_kind_;
  mutable std::optional<Usual> all_, rare_;
};

}  // namespace tare::cli::profile
