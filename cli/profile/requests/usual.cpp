#include "profile/requests/usual.h"

#include <algorithm>
#include <utility>

namespace tare::cli::profile {
namespace {

// Of a list that is ranked.
template <typename Item>
std::vector<Item> middle_half(const std::vector<Item> &all) {
  if (all.empty()) return {};
  const size_t last = all.size() - all.size() / 4;
  return {all.begin() + std::min(last - 1, (all.size() + 3) / 4), all.begin() + last};
}

bool is_rare(const Ranking &kind) {
  return kind.slowest_first.size() < least_of_a_kind;
}

}  // namespace

void FunctionShares::add(const Profile &profile, const EvidenceGatherer &gatherer,
                         const Evidence &evidence, double scale) {
  const auto add_to = [&](Share &share, const Sample &sample) {
    share.samples += scale;
    share.weight += sample.period * scale;
  };
  for (const Sample *fault : evidence.fault_samples)
    add_to(faults[profile.owner_of(*fault)], *fault);

  std::vector<Index> seen;
  for (const Sample *sample : evidence.samples) {
    if (gatherer.is_in_fault(*sample)) continue;
    add_to(self[profile.owner_of(*sample)], *sample);
    seen.clear();
    for (Index frame = sample->stack; frame != none; frame = profile.code.frames()[frame].caller) {
      const Index function = profile.function_of(profile.code.frames()[frame].place);
      if (std::find(seen.begin(), seen.end(), function) != seen.end()) continue;
      seen.push_back(function);
      add_to(with_callees[function], *sample);
    }
  }
}

bool kinds_are_mostly_rare(const Requests &requests) {
  constexpr size_t least_rare_kinds = 20;  // a short recording has few requests of any kind
  size_t kinds = 0, of_them = 0;
  for (const Ranking &kind : requests.kinds) {
    if (is_rare(kind)) kinds++, of_them += kind.slowest_first.size();
  }
  return kinds >= least_rare_kinds && 2 * of_them > requests.all.slowest_first.size();
}

UsualRequests::UsualRequests(const Profile &profile, const EvidenceGatherer &gatherer,
                             const Requests &requests)
    : profile_(profile), gatherer_(gatherer), requests_(requests) {
  for (const KindOfRequests &each : requests.kinds) {
    if (!is_rare(each)) common_kinds_[each.kind] = &each;
  }
}

// Prefers requests that were recorded completely, unless those are all slow themselves.
std::vector<const Request *> UsualRequests::choose(const Ranking &ranking,
                                                   UsualRequest &usual) const {
  const std::vector<const Request *> &all = ranking.slowest_first;
  const double longest = 2.0 * all[std::min(all.size() - 1, (all.size() + 3) / 4)]->length();
  std::vector<const Request *> known;
  for (const tare_role role : {TARE_ROLE_SWITCHES, TARE_ROLE_SAMPLES}) {
    if (role == TARE_ROLE_SWITCHES && !profile_.recording.has(TARE_SAMPLE_SWITCHES)) continue;
    for (const Request *request : all) {
      if (gatherer_.saw_all_of(*request, role)) known.push_back(request);
    }
    known = middle_half(known);
    known.erase(known.begin(), std::find_if(known.begin(), known.end(), [&](const Request *each) {
                  return each->length() <= longest;
                }));
    if (known.empty()) continue;
    usual.is_split = role == TARE_ROLE_SWITCHES;
    usual.was_sampled = true;
    return known;
  }
  return middle_half(all);
}

UsualRequest UsualRequests::mean_of(const Ranking &ranking) const {
  UsualRequest usual;
  usual.counts.resize(profile_.counted_events.size());
  if (ranking.slowest_first.empty()) {
    usual.exists = false;
    usual.is_split = usual.was_sampled = true;
    return usual;
  }
  const std::vector<const Request *> chosen = choose(ranking, usual);
  const double scale = 1.0 / static_cast<double>(chosen.size());
  double with_faults = 0;
  for (const Request *request : chosen) {
    const Evidence evidence = gatherer_.about(*request);
    for (const auto part : Times::parts) usual.times.*part += evidence.times.*part * scale;
    if (evidence.faults_are_known) {
      usual.faults += evidence.faults;
      with_faults++;
    }
    usual.samples += evidence.samples.size() * scale;
    usual.function_shares.add(profile_, gatherer_, evidence, scale);
  }
  usual.has_faults = with_faults > 0;
  usual.faults /= std::max(1.0, with_faults);
  // Counting goes on between bursts.
  if (!profile_.counted_events.empty())
    usual.counts = usual_counts_of(profile_, middle_half(ranking.slowest_first));
  // Only some of the waits were recorded, and they must not be taken for all.
  if (!usual.is_split) {
    usual.times.running +=
        std::exchange(usual.times.blocked, 0) + std::exchange(usual.times.preempted, 0);
  }
  return usual;
}

const UsualRequest &UsualRequests::of_all() const {
  if (!all_) all_ = mean_of(requests_.all);
  return *all_;
}

const UsualRequest &UsualRequests::of_kind(Index kind) const {
  if (requests_.kinds.empty()) return of_all();
  if (const auto common = common_kinds_.find(kind); common != common_kinds_.end()) {
    const auto [found, is_new] = by_kind_.try_emplace(kind);
    if (is_new) found->second = mean_of(*common->second);
    return found->second;
  }
  if (rare_) return *rare_;
  Ranking pool;
  if (kinds_are_mostly_rare(requests_)) {
    for (const Request *request : requests_.all.slowest_first) {
      if (!common_kinds_.count(request->kind)) pool.slowest_first.push_back(request);
    }
  }
  rare_ = mean_of(pool);
  // Requests of different kinds do not do the same work, so their counts prove nothing.
  rare_->counts.assign(profile_.counted_events.size(), std::nullopt);
  return *rare_;
}

}  // namespace tare::cli::profile
