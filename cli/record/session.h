// One sampler, and the recording that it is drained into.
#pragma once

#include <tare/recording.h>

#include <functional>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "record/stage.h"
#include "record/unwinding.h"
#include "support/child.h"

namespace tare::cli::sampling {

using Excerpt = std::unique_ptr<tare_excerpt, decltype(&tare_excerpt_close)>;

class Session {
 public:
  explicit Session(const tare_sampler_options &options, CallGraph graph = CallGraph::automatic);
  Session(const Session &) = delete;
  Session &operator=(const Session &) = delete;
  ~Session();

  // What a program to be recorded from its start needs to have set.
  static Child::Environment environment();

  // Records go through the stages in the order in which they were added. Call it before start().
  void add(std::unique_ptr<Stage> stage);

  // Writes the recording's heading to `fd` and starts sampling.
  void start(int fd, const std::string &command);
  // Like start(), but records into memory. That keeps at most `bytes`, and only the latest `ns`
  // unless `ns` is 0.
  void start_in_memory(uint64_t ns, uint64_t bytes, const std::string &command);
  // What that memory holds. Call it between drains.
  Excerpt excerpt();

  // `action` is not called after the last drain. An Error that it throws becomes failure().
  void after_each_drain(std::function<void()> action) { after_drain_ = std::move(action); }

  // Drains until the child ends. If writing fails, sampling stops and the child runs on.
  ChildEnd follow(Child &child);
  // Drains until a signal comes, the deadline passes or writing fails; or until all of `processes`
  // have ended, if there are any.
  void follow(Supervisor &supervisor, const std::vector<int64_t> &processes, Deadline deadline);

  // Stops sampling and completes the recording.
  void finish();

  const tare_sampling &sampling() const { return *tare_sampler_sampling(sampler_.get()); }
  const tare_sample_totals &totals() const { return totals_; }
  const std::vector<std::string> &notes() const { return notes_; }
  bool has_probes() const { return probe_streams_ != 0; }
  // Whether probes were closed at any time after `time`, so that requests went unseen.
  bool missed_requests_after(uint64_t time) const { return probes_closed_until_ > time; }
  // Why the recording ends early, or "".
  const std::string &failure() const { return failure_; }

 private:
  struct Link {
    std::unique_ptr<Stage> stage;
    Session *session;
    Link *next;
  };

  static int take(const tare_record *record, void *session);
  static int take_after(const tare_record *record, void *link);
  int take_from(const Link *link, const tare_record *record);
  void start_sampling();
  void remember(const tare_record &record);
  void drain(bool is_last = false);
  void stop_for(const std::string &failure);
  Clock::time_point next_drain() const;

  std::unique_ptr<tare_sampler, decltype(&tare_sampler_close)> sampler_{nullptr,
                                                                        tare_sampler_close};
  tare_writer *writer_ = nullptr;
  bool is_in_memory_ = false;
  std::function<void()> after_drain_;
  std::list<Link> links_;
  // The record types that a stage or the session looks at. The rest go straight to the writer.
  uint64_t special_types_ = type_bits({TARE_RECORD_NOTE, TARE_RECORD_SPAN});
  uint64_t probe_streams_ = 0, probes_closed_until_ = 0;
  Clock::time_point drained_at_;
  std::vector<int> rings_;
  tare_sample_totals totals_{};
  std::vector<std::string> notes_;
  std::string failure_;
};

}  // namespace tare::cli::sampling
