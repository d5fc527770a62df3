#include "profile/requests/pairing.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace tare::cli::profile {
namespace {

using RequestKey = std::pair<int, uint64_t>;  // a process and an id

void add_segments(const Capture &capture, Index thread, std::vector<Segment> &segments) {
  bool is_open = false;
  for (const Edge &edge : capture.threads[thread].edges) {
    const bool opens = edge.type == Edge::Type::begin || edge.type == Edge::Type::resume;
    if (is_open && !opens && edge.type != Edge::Type::missing &&
        edge.id == segments.back().opening->id) {
      Segment &open = segments.back();
      open.end = std::max(edge.time, open.start);
      // Probes' hits are lost with other records, so this could be a later request's end.
      if (!capture.has_probes() || !any_within(capture.losses, open))
        open.closing =
            edge.type == Edge::Type::end ? Segment::Closing::end : Segment::Closing::pause;
    }
    is_open = opens;
    if (!opens) continue;
    segments.push_back({{edge.time, edge.time},
                        &edge,
                        thread,
                        edge.type == Edge::Type::resume,
                        Segment::Closing::unknown});
  }
}

// Marks that were dropped during a pause could be this request's, or another's with the same id.
bool marks_dropped_in_pause(const Capture &capture, const Request &request, const Segment &next) {
  if (next.start <= request.end) return false;
  const Interval pause{request.end, next.start};
  const auto drops = capture.drops.find(request.pid);
  return any_within(capture.holes, pause) ||
         (drops != capture.drops.end() && any_within(drops->second, pause));
}

void join_segments(const Capture &capture, Pairing &pairing) {
  pairing.requests.reserve(pairing.segments.size());
  std::vector<const Segment *> segments;  // of the requests that have more than one, or no end
  for (const Segment &segment : pairing.segments) {
    if (segment.resumed || segment.closing != Segment::Closing::end) {
      segments.push_back(&segment);
    } else {
      const int pid = capture.threads[segment.thread].pid;
      pairing.requests.push_back(
          {segment, segment.opening->id, pid, segment.opening->kind, {&segment}, {}, {}});
    }
  }
  std::stable_sort(segments.begin(), segments.end(), [](const Segment *a, const Segment *b) {
    return std::tie(a->start, a->resumed, a->end) < std::tie(b->start, b->resumed, b->end);
  });

  struct Unfinished {
    Request request;
    bool whole;
  };
  std::map<RequestKey, Unfinished> paused;
  for (const Segment *segment : segments) {
    const RequestKey key{capture.threads[segment->thread].pid, segment->opening->id};
    Unfinished current{{*segment, key.second, key.first, none, {}, {}, {}}, !segment->resumed};
    if (auto earlier = segment->resumed ? paused.extract(key) : decltype(paused)::node_type()) {
      current = std::move(earlier.mapped());
      current.whole &= !marks_dropped_in_pause(capture, current.request, *segment);
      current.request.end = std::max(current.request.end, segment->end);
    }
    current.request.segments.push_back(segment);
    if (segment->opening->kind != none) current.request.kind = segment->opening->kind;

    if (segment->closing == Segment::Closing::pause) {
      // Of two paused requests with one id, there is no telling which is resumed.
      const bool ambiguous = paused.count(key);
      pairing.incomplete += ambiguous;
      current.whole &= !ambiguous;
      paused.insert_or_assign(key, std::move(current));
    } else if (current.whole && segment->closing == Segment::Closing::end) {
      pairing.requests.push_back(std::move(current.request));
    } else {
      pairing.incomplete++;
    }
  }
  pairing.incomplete += paused.size();
}

template <typename Visit>
void for_each_tagged(const Capture &capture, Visit visit) {
  for (const Thread &thread : capture.threads) {
    for (const Sample &sample : thread.samples) {
      if (sample.flags & TARE_HAS_TAG) visit(thread.pid, sample, &Request::tagged_samples);
    }
    for (const Sample &fault : thread.faults) {
      if (fault.flags & TARE_HAS_TAG) visit(thread.pid, fault, &Request::tagged_faults);
    }
  }
}

void make_requests_of_tags(const Capture &capture, std::vector<Request> &requests) {
  std::map<RequestKey, size_t> indexes;
  for_each_tagged(capture, [&](int pid, const Sample &sample, auto list) {
    const auto [found, is_new] = indexes.try_emplace({pid, sample.tag}, requests.size());
    if (is_new) requests.push_back({{0, 0}, sample.tag, pid, none, {}, {}, {}});
    (requests[found->second].*list).push_back(&sample);
  });
}

// A sample without a usable time goes to the one marked request that has its tag.
void tie_by_tags(const Capture &capture, std::vector<Request> &requests) {
  if (capture.recording.sampling().has_time) return;
  std::map<RequestKey, Request *> owners;
  for (Request &request : requests) {
    const auto [found, is_new] =
        owners.try_emplace({request.pid, request.id & TARE_TAG_ID_MASK}, &request);
    if (!is_new) found->second = nullptr;
  }
  for_each_tagged(capture, [&](int pid, const Sample &sample, auto list) {
    const auto owner = owners.find({pid, sample.tag});
    if (!(sample.flags & TARE_ROUGH_TIME) || owner == owners.end() || !owner->second) return;
    (owner->second->*list).push_back(&sample);
  });
}

}  // namespace

uint64_t Request::tagged_weight() const {
  uint64_t weight = 0;
  for (const Sample *sample : tagged_samples) weight += sample->period;
  return weight;
}

Pairing pair_edges(const Capture &capture) {
  Pairing pairing;
  size_t edges = 0;
  for (const Thread &thread : capture.threads) edges += thread.edges.size();
  pairing.segments.reserve(edges / 2 + capture.threads.size());
  for (Index thread = 0; thread < capture.threads.size(); thread++)
    add_segments(capture, thread, pairing.segments);
  join_segments(capture, pairing);
  if (pairing.requests.empty()) {
    make_requests_of_tags(capture, pairing.requests);
    pairing.by_tag = !pairing.requests.empty();
  } else {
    tie_by_tags(capture, pairing.requests);
  }
  return pairing;
}

}  // namespace tare::cli::profile
