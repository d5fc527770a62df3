// Two recordings, matched by function and by kind of request.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/requests/requests.h"
#include "profile/views/estimate.h"
#include "profile/views/matching.h"
#include "profile/views/sample_total.h"

namespace tare::cli::diff {

// In these, index 0 is for A and 1 for B.
struct FunctionChange {
  std::string name;
  profile::Estimate own[2];
  profile::Index example[2] = {profile::none, profile::none};  // one of its functions
  // Whether the change is beyond sampling error.
  bool weight_changed = false, share_changed = false;

  double difference() const { return static_cast<double>(own[1].weight) - own[0].weight; }
};

struct KindChange {
  std::optional<std::string> kind;
  profile::Latencies own[2];
  uint64_t total_ns = 0;  // of both
};

class RecordingPair {
 public:
  struct Side {
    explicit Side(std::string own_path);

    std::string path;
    profile::Profile recorded;
    profile::SampleTotal whole;
    profile::Requests requests;
  };

  RecordingPair(const Side &a, const Side &b);

  // With the reasons why the first `limit` functions lack names.
  std::vector<std::string> notes(size_t limit) const;

  const Side *sides[2];
  std::vector<FunctionChange> functions;  // those that changed first, and then by how much
  KindChange all_requests;
  std::vector<KindChange> kinds;  // the most time first

 private:
  void match_functions();
  void judge_functions();
  void match_requests();
};

void write_pair_text(const RecordingPair &pair, size_t limit);
void write_pair_json(const RecordingPair &pair, size_t limit);

}  // namespace tare::cli::diff
