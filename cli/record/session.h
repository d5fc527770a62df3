// One sampler, and the recording that it is drained into.
#pragma once

#include <tare/recording.h>

#include <memory>
#include <string>
#include <vector>

#include "support/child.h"

namespace tare::cli::sampling {

class Session {
 public:
  explicit Session(const tare_sampler_options &options);
  Session(const Session &) = delete;
  Session &operator=(const Session &) = delete;
  ~Session();

  // What a program to be recorded from its start needs to have set.
  static Child::Environment environment();

  // Writes the recording's heading to `fd` and starts sampling.
  void start(int fd, const std::string &command);

  // Drains until the child ends. If writing fails, sampling stops and the child runs on.
  ChildEnd follow(Child &child);
  // Drains until the process ends, a signal comes, the deadline passes or writing fails.
  void follow(Supervisor &supervisor, pid_t process, Deadline deadline);

  // Stops sampling and completes the recording.
  void finish();

  const tare_sampling &sampling() const { return *tare_sampler_sampling(sampler_.get()); }
  const tare_sample_totals &totals() const { return totals_; }
  const std::vector<std::string> &notes() const { return notes_; }
  // Why the recording ends early, or "".
  const std::string &failure() const { return failure_; }

 private:
  static int take(const tare_record *record, void *session);
  int take_note(const tare_record *record);
  void drain();
  Clock::time_point next_drain() const;

  std::unique_ptr<tare_sampler, decltype(&tare_sampler_close)> sampler_{nullptr,
                                                                        tare_sampler_close};
  tare_writer *writer_ = nullptr;
  std::vector<int> rings_;
  tare_sample_totals totals_{};
  std::vector<std::string> notes_;
  std::string failure_;
};

}  // namespace tare::cli::sampling
