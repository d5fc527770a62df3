// Stage::restate() is too slow to run between drains. So this hands the stage over to another
// thread, which calls restate() while draining goes on.
#pragma once

#include <tare/recording.h>

#include <deque>
#include <future>
#include <memory>
#include <vector>

#include "record/stage.h"

namespace tare::cli::sampling {

// The inner stage must pass on each record unchanged and at once. While it is away, records bypass
// it. It gets copies of them when it comes back.
class SharedStage : public Stage {
 public:
  // Any thread may use it. The stage goes back when the promise is destroyed.
  struct Handover {
    SharedStage &stage;
    std::promise<void> returned;

    void restate_into(tare_excerpt *excerpt) &&;
  };

  explicit SharedStage(std::unique_ptr<Stage> inner);

  int take(const tare_record &record) override;
  int end_drain(bool is_last) override;

  // Call it between drains.
  Handover hand_over();

 private:
  // Of a sample, a mapping or a task, without registers or bytes.
  struct Copy {
    explicit Copy(const tare_record &original);
    Copy(const Copy &) = delete;
    Copy &operator=(const Copy &) = delete;
    ~Copy() = default;

    union {
      tare_record record;
      tare_sample sample;
      tare_mapping mapping;
      tare_task task;
    };
    std::vector<uint64_t> chain;
    std::string text, build_id;
  };

  static int take_from_inner(const tare_record *record, void *self);
  int take_back();

  std::unique_ptr<Stage> inner_;
  std::future<void> handover_;
  std::deque<Copy> missed_;
  size_t missed_bytes_ = 0;
  // These belong to the thread that has the inner stage.
  tare_excerpt *excerpt_ = nullptr;
  const tare_record *shown_again_ = nullptr;
  std::vector<std::pair<std::string, uint64_t>> notes_;  // which later files need too
};

}  // namespace tare::cli::sampling
