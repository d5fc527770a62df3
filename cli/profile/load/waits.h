// Joins the records of a wait, which come in any order and of which any may be absent.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "profile/load/capture.h"

namespace tare::cli::profile {

class WaitJoiner {
 public:
  explicit WaitJoiner(Capture &capture) : capture_(capture) {}

  void add(const tare_wait &record, Thread &thread);
  // `stack` is what the record's chain was located as.
  void add_stack(const tare_sample &record, Index stack);
  // Call it once the threads have their times off the CPU.
  void finish();

 private:
  struct LooseStack {
    uint64_t time;
    Index stack;
    bool is_wakers;
    int pid, tid;  // whose it is
  };

  void join_stacks(Thread &thread, const std::vector<LooseStack> &stacks);

  Capture &capture_;
  std::unordered_map<std::string, Index> name_indexes_;
  std::unordered_map<int, std::vector<LooseStack>> stacks_;  // by the id of the thread that waited
};

}  // namespace tare::cli::profile
