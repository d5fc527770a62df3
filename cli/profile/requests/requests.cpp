#include "profile/requests/requests.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/errors.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::profile {
namespace {

uint64_t next_bound(uint64_t bound) {
  if (bound > UINT64_MAX / 5) return UINT64_MAX;
  uint64_t leading = bound;
  while (leading >= 10) leading /= 10;
  return leading == 0 ? 1 : leading == 2 ? bound / 2 * 5 : bound * 2;
}

std::string some_names(const Capture &capture, const std::vector<const KindOfRequests *> &kinds) {
  constexpr size_t most_named = 5;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(most_named, kinds.size()); i++)
    names.push_back(in_quotes(kind_name(capture, kinds[i]->kind)));
  return join(names, ", ") + (kinds.size() > most_named ? " and more" : "");
}

}  // namespace

Requests::Requests(const Capture &capture) {
  Pairing pairing = pair_edges(capture);
  segments_ = std::move(pairing.segments);
  requests_ = std::move(pairing.requests);
  by_tag = pairing.by_tag;
  incomplete = pairing.incomplete;
  if (by_tag) {
    std::stable_sort(requests_.begin(), requests_.end(), [](const Request &a, const Request &b) {
      return a.tagged_weight() > b.tagged_weight();
    });
  } else {
    std::sort(requests_.begin(), requests_.end(), [](const Request &a, const Request &b) {
      return a.length() != b.length() ? a.length() > b.length() : a.start < b.start;
    });
  }
  all.slowest_first.reserve(requests_.size());
  for (const Request &request : requests_) all.slowest_first.push_back(&request);
  if (std::any_of(requests_.begin(), requests_.end(),
                  [](const Request &each) { return each.kind != none; }))
    sort_into_kinds(capture.kinds.size());
}

void Requests::sort_into_kinds(size_t kind_count) {
  kinds.resize(kind_count + 1);
  for (const Request &request : requests_) {
    KindOfRequests &own = request.kind == none ? kinds.back() : kinds[request.kind];
    own.kind = request.kind;
    own.slowest_first.push_back(&request);
    own.total_ns += request.length();
  }
  kinds.erase(std::remove_if(kinds.begin(), kinds.end(),
                             [](const Ranking &each) { return each.slowest_first.empty(); }),
              kinds.end());
  std::stable_sort(
      kinds.begin(), kinds.end(),
      [](const KindOfRequests &a, const KindOfRequests &b) { return a.total_ns > b.total_ns; });
}

size_t nearest_rank(double percentile, size_t count) {
  constexpr double rounding_slack = 1e-6;
  return static_cast<size_t>(std::max(1.0, std::ceil(percentile * count / 100 - rounding_slack)));
}

uint64_t Ranking::latency_at(double percentile) const {
  const size_t count = slowest_first.size();
  return slowest_first[count - nearest_rank(percentile, count)]->length();
}

std::string kind_name(const Capture &capture, Index kind) {
  return kind == none ? "[no kind]" : capture.kinds[kind].name;
}

const KindOfRequests &find_kind(const Capture &capture, const Requests &requests,
                                const std::string &typed) {
  if (requests.kinds.empty()) {
    throw Error(
        "no request in this recording has a kind. Call tare_request_kind() in each, or see the "
        "kinds of probes in `tare record --help`.");
  }
  const std::string trimmed(trim(typed)), cut = typed.substr(0, TARE_MAX_KIND);
  const std::string probed = capture.has_probes() ? kind_of_probe_text(typed).name : trimmed;
  std::vector<const KindOfRequests *> every, same, begun;
  for (const KindOfRequests &each : requests.kinds) {
    const std::string name = kind_name(capture, each.kind), shown = terminal_safe(name);
    if (name == cut) return each;
    every.push_back(&each);
    if (name == probed || strcasecmp(shown.c_str(), trimmed.c_str()) == 0) same.push_back(&each);
    if (strncasecmp(name.c_str(), probed.c_str(), probed.size()) == 0) begun.push_back(&each);
  }
  const std::vector<const KindOfRequests *> &found = same.empty() ? begun : same;
  if (found.size() == 1) return *found[0];
  if (found.empty()) {
    throw Error(fmt::format("no request is of the kind {}. The recording has {}.", in_quotes(typed),
                            some_names(capture, every)));
  }
  throw Error(fmt::format("the kind {} could be {}. Give more of its name.", in_quotes(typed),
                          some_names(capture, found)));
}

std::vector<int> threads_of(const Capture &capture, const Request &request) {
  std::vector<int> tids;
  for (const Segment *segment : request.segments) {
    const int tid = capture.threads[segment->thread].tid;
    if (std::find(tids.begin(), tids.end(), tid) == tids.end()) tids.push_back(tid);
  }
  return tids;
}

std::vector<WaitInRequest> waits_of(const Capture &capture, const Request &request) {
  std::vector<WaitInRequest> waits;
  for (const Segment *segment : request.segments) {
    const Thread &thread = capture.threads[segment->thread];
    for_each_within(thread.waits, *segment, [&](const Wait &wait, Interval part) {
      if (part.length() > 0) waits.push_back({part, &wait, thread.tid});
    });
  }
  std::stable_sort(waits.begin(), waits.end(),
                   [](const Interval &a, const Interval &b) { return a.length() > b.length(); });
  return waits;
}

std::vector<Bucket> latency_histogram(const Ranking &requests) {
  std::vector<Bucket> buckets;
  Bucket bucket{0, 1, 0};
  for (auto each = requests.slowest_first.rbegin(); each != requests.slowest_first.rend(); ++each) {
    while ((*each)->length() >= bucket.below_ns && bucket.below_ns != UINT64_MAX) {
      if (bucket.requests || !buckets.empty()) buckets.push_back(bucket);
      bucket = {bucket.below_ns, next_bound(bucket.below_ns), 0};
    }
    bucket.requests++;
  }
  if (bucket.requests) buckets.push_back(bucket);
  return buckets;
}

}  // namespace tare::cli::profile
