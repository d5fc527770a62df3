#include "profile/requests.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace tare::cli::profile {
namespace {

using RequestKey = std::pair<int, uint64_t>;  // a process and an id

// Marks that were dropped during a pause could be this request's, or a namesake's.
bool marks_dropped_in_pause(const Profile &profile, const Request &request, const Segment &next) {
  const auto drops = profile.drops.find(request.pid);
  return drops != profile.drops.end() && next.start > request.end &&
         any_within(drops->second, {request.end, next.start});
}

void join_segments(const Profile &profile, Requests &requests) {
  std::vector<const Segment *> segments;
  segments.reserve(profile.segments.size());
  for (const Segment &segment : profile.segments) segments.push_back(&segment);
  std::stable_sort(segments.begin(), segments.end(),
                   [](const Segment *a, const Segment *b) { return a->start < b->start; });

  struct Unfinished {
    Request request;
    bool whole;
  };
  std::map<RequestKey, Unfinished> paused;
  for (const Segment *segment : segments) {
    const RequestKey key{profile.threads[segment->thread].pid, segment->id};
    Unfinished current{{*segment, key.second, key.first, {}, {}, {}}, !segment->resumed};
    if (auto earlier = segment->resumed ? paused.extract(key) : decltype(paused)::node_type()) {
      current = std::move(earlier.mapped());
      current.whole &= !marks_dropped_in_pause(profile, current.request, *segment);
      current.request.end = std::max(current.request.end, segment->end);
    }
    current.request.segments.push_back(segment);

    if (segment->closing == Segment::Closing::pause) {
      // Of two paused requests with one id, there is no telling which is resumed.
      const bool ambiguous = paused.count(key);
      requests.incomplete += ambiguous;
      current.whole &= !ambiguous;
      paused.insert_or_assign(key, std::move(current));
    } else if (current.whole && segment->closing == Segment::Closing::end) {
      requests.slowest_first.push_back(std::move(current.request));
    } else {
      requests.incomplete++;
    }
  }
  requests.incomplete += paused.size();
}

template <typename Visit>
void for_each_tagged(const Profile &profile, Visit visit) {
  for (const Thread &thread : profile.threads) {
    for (const Sample &sample : thread.samples) {
      if (sample.flags & TARE_HAS_TAG) visit(thread.pid, sample, &Request::tagged_samples);
    }
    for (const Sample &fault : thread.faults) {
      if (fault.flags & TARE_HAS_TAG) visit(thread.pid, fault, &Request::tagged_faults);
    }
  }
}

void make_requests_of_tags(const Profile &profile, std::vector<Request> &requests) {
  std::map<RequestKey, size_t> indexes;
  for_each_tagged(profile, [&](int pid, const Sample &sample, auto list) {
    const auto [found, is_new] = indexes.try_emplace({pid, sample.tag}, requests.size());
    if (is_new) requests.push_back({{0, 0}, sample.tag, pid, {}, {}, {}});
    (requests[found->second].*list).push_back(&sample);
  });
}

// A sample without a usable time goes to the one marked request that has its tag.
void tie_by_tags(const Profile &profile, std::vector<Request> &requests) {
  if (profile.recording.sampling().has_time) return;
  std::map<RequestKey, Request *> owners;
  for (Request &request : requests) {
    const auto [found, is_new] =
        owners.try_emplace({request.pid, request.id & TARE_TAG_ID_MASK}, &request);
    if (!is_new) found->second = nullptr;
  }
  for_each_tagged(profile, [&](int pid, const Sample &sample, auto list) {
    const auto owner = owners.find({pid, sample.tag});
    if (!(sample.flags & TARE_ROUGH_TIME) || owner == owners.end() || !owner->second) return;
    (owner->second->*list).push_back(&sample);
  });
}

uint64_t next_bound(uint64_t bound) {
  if (bound > UINT64_MAX / 5) return UINT64_MAX;
  uint64_t leading = bound;
  while (leading >= 10) leading /= 10;
  return leading == 0 ? 1 : leading == 2 ? bound / 2 * 5 : bound * 2;
}

}  // namespace

uint64_t Request::tagged_weight() const {
  uint64_t weight = 0;
  for (const Sample *sample : tagged_samples) weight += sample->period;
  return weight;
}

Requests::Requests(const Profile &profile) {
  join_segments(profile, *this);
  if (slowest_first.empty()) {
    make_requests_of_tags(profile, slowest_first);
    by_tag = !slowest_first.empty();
  } else {
    tie_by_tags(profile, slowest_first);
  }
  std::stable_sort(
      slowest_first.begin(), slowest_first.end(), [&](const Request &a, const Request &b) {
        return by_tag ? a.tagged_weight() > b.tagged_weight() : a.length() > b.length();
      });
}

uint64_t Requests::latency_at(double percentile) const {
  const size_t count = slowest_first.size();
  constexpr double rounding_slack = 1e-6;
  const auto rank =
      static_cast<size_t>(std::max(1.0, std::ceil(percentile * count / 100 - rounding_slack)));
  return slowest_first[count - rank].length();
}

std::vector<int> threads_of(const Profile &profile, const Request &request) {
  std::vector<int> tids;
  for (const Segment *segment : request.segments) {
    const int tid = profile.threads[segment->thread].tid;
    if (std::find(tids.begin(), tids.end(), tid) == tids.end()) tids.push_back(tid);
  }
  return tids;
}

std::vector<Bucket> latency_histogram(const Requests &requests) {
  std::vector<Bucket> buckets;
  Bucket bucket{0, 1, 0};
  for (auto each = requests.slowest_first.rbegin(); each != requests.slowest_first.rend(); ++each) {
    while (each->length() >= bucket.below_ns && bucket.below_ns != UINT64_MAX) {
      if (bucket.requests || !buckets.empty()) buckets.push_back(bucket);
      bucket = {bucket.below_ns, next_bound(bucket.below_ns), 0};
    }
    bucket.requests++;
  }
  if (bucket.requests) buckets.push_back(bucket);
  return buckets;
}

}  // namespace tare::cli::profile
