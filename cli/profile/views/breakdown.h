// Sums recordings by thread, process or rank. A job may have many, so only one is in memory at a
// time.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "profile/views/estimate.h"
#include "profile/views/matching.h"
#include "profile/views/missing_names.h"
#include "support/json.h"

namespace tare::cli::profile {

enum class By : uint8_t { thread, process, rank };

const char *by_name(By by);

// A thread, a process or a rank. With By::rank, a process that has no rank stands for itself.
struct Member {
  int64_t rank;  // or -1
  std::string host;
  int pid, tid;  // 0 where it has several
  std::string name;
  Estimate all;
  Latencies requests;  // that it began
};

// How a function's weight differs between the members that have any sample.
struct Spread {
  std::string function, binary;
  bool named;
  std::optional<MissingNames> why_names_are_missing;
  Estimate all;
  std::map<size_t, Estimate> by_member;  // those that have it

  uint64_t least = 0, most = 0;
  double mean = 0;
  size_t most_in = 0;
  // The heaviest member differs from the mean of the others by more than sampling error.
  bool is_beyond_error = false;
};

class Breakdown {
 public:
  Breakdown(By split, bool of_requests) : by(split), is_of_requests(of_requests) {}

  void add(const std::string &path, const Profile &profile);
  // Call it after the last recording.
  void finish();

  // The members' indexes: the heaviest first, or that with most requests.
  std::vector<size_t> members_in_order() const;
  std::string label(size_t member) const;
  // With the reasons why the first `limit` functions lack names.
  std::vector<std::string> notes(size_t limit) const;

  const By by;
  const bool is_of_requests;
  std::optional<SampledEvent> event;
  std::string command;  // the first recording's
  std::vector<Json> recordings;
  std::vector<Member> members;
  std::vector<Spread> functions;  // the heaviest first
  uint64_t whole = 0, unsampled = 0;

 private:
  // Notes that differ only in their figures are told once.
  struct Note {
    std::string text, path;
    size_t recordings;
  };

  size_t member_for(const Profile &profile, const Thread &thread);
  size_t spread_for(const Profile &profile, Index function);
  void add_samples(const Profile &profile);
  void add_notes(const std::string &path, const std::vector<std::string> &notes);

  std::map<std::tuple<int64_t, std::string, int, int>, size_t> member_indexes_;
  std::map<std::pair<std::string, std::string>, size_t> spread_indexes_;
  std::map<std::string, size_t> note_indexes_;
  std::vector<Note> notes_;
  bool has_several_hosts_ = false;
};

void write_breakdown_text(const Breakdown &breakdown, size_t limit);
void write_breakdown_json(const Breakdown &breakdown, size_t limit);

}  // namespace tare::cli::profile
