// Watches for requests that are slower than --trigger.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "record/stage.h"

namespace tare::cli::sampling {

struct SlowRequest {
  int32_t pid;
  uint64_t id, start, end;

  uint64_t ns() const { return end - start; }
};

class Trigger : public Stage {
 public:
  struct Findings {
    SlowRequest slowest, latest;
    uint64_t count;
  };

  explicit Trigger(uint64_t threshold_ns);

  int take(const tare_record &record) override;
  int end_drain(bool is_last) override;

  // Those since the last clear().
  const std::optional<Findings> &findings() const { return findings_; }
  void clear() { findings_.reset(); }

 private:
  // One thread's work on a request.
  struct Segment : SlowRequest {
    bool is_open = false, resumes = false, pauses = false;
  };

  Segment &segment_of(int32_t tid);
  void follow(const Segment &segment);
  void judge(const SlowRequest &request);

  uint64_t threshold_ns_;
  std::unordered_map<int32_t, Segment> threads_;
  Segment *recent_segment_ = nullptr;
  int32_t recent_tid_ = 0;
  // Of requests that pause. Marks come a thread at a time, so they wait a drain to be put in order.
  std::vector<Segment> unsorted_;
  uint64_t settled_ = 0, last_drop_ = 0;
  std::map<std::pair<int32_t, uint64_t>, Segment> paused_;
  std::optional<Findings> findings_;
};

}  // namespace tare::cli::sampling
