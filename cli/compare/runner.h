// Runs the commands a round at a time, and collects what they measured.
#pragma once

#include <map>
#include <random>

#include "compare/request.h"
#include "compare/starter.h"
#include "support/counter_set.h"
#include "support/scratch_folder.h"

namespace tare::cli::compare {

class Runner {
 public:
  Runner(const Request &request, judge::Measurements &measurements);

  // Runs each command once, in a new order, and calls `before_each` between them. A round that is
  // interrupted is dropped. Throws an Error if a command fails.
  void run_round(bool is_warmup, const std::function<void()> &before_each);

  // The signal that asked tare to stop, or 0.
  int interruption() const { return supervisor_.interruption(); }

  // Whether the commands only compute, on one CPU at a time. Their elapsed time is then their CPU
  // time, plus what other programs took from them.
  bool only_compute() const;

  // Why counts are missing, and what the regions' own reports would say.
  std::vector<std::string> notes() const;

 private:
  struct Counter {
    size_t event;
    bool follows_tasks;
  };
  struct Result {
    Usage usage;
    std::vector<judge::Figure> counts;  // by counter
    std::unique_ptr<report::Report> regions;
  };

  Result run(size_t command, bool keep_errors);
  std::vector<judge::Figure> read_counts(const CounterSet &set, const Usage &usage);
  std::unique_ptr<report::Report> take_regions(size_t command);
  [[noreturn]] void fail(size_t command, int wait_status, bool kept_errors) const;
  void keep(size_t command, Result result);

  const Request &request_;
  judge::Measurements &measurements_;
  Supervisor supervisor_;
  ScratchFolder folder_{"compare"};
  Descriptor errors_;
  Starter starter_;
  std::mt19937 random_{std::random_device()()};
  size_t elapsed_, cpu_time_, peak_memory_;
  std::vector<Counter> counters_;
  std::vector<size_t> runs_not_only_computing_;          // by command
  std::map<size_t, std::string> causes_;                 // by event
  std::vector<std::unique_ptr<report::Report>> latest_;  // by command
};

}  // namespace tare::cli::compare
