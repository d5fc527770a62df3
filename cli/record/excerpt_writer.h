// For --keep: decides when the latest part of a recording is written, and writes it on another
// thread.
#pragma once

#include <deque>
#include <future>

#include "record/excerpt_files.h"
#include "record/keep_options.h"
#include "record/session.h"
#include "record/shared_stage.h"
#include "record/written_file.h"

namespace tare::cli::sampling {

class ExcerptWriter {
 public:
  // Adds the session's last stages. One of them is `naming`, which writes its names again into each
  // file.
  ExcerptWriter(const KeepOptions &keep_options, const ExcerptFiles &files, Session &session,
                std::unique_ptr<Stage> naming);

  // Calls for a file, which is taken after the next drain that ends a span.
  void ask() { is_asked_ = true; }
  void after_drain();
  // After the last drain. Writes the files that are still due, and gives the last.
  WrittenFile finish();

  const KeepOptions &keep_options() const { return keep_options_; }
  // The latest hundred files, not counting the one that finish() writes.
  const std::deque<WrittenFile> &written() const { return written_; }
  uint64_t file_count() const { return file_count_; }
  uint64_t slow_requests() const { return slow_requests_; }
  bool has_failed() const { return failures_ > 0; }
  // What was not kept or not written, and why.
  std::vector<std::string> warnings() const;

 private:
  void write_on_signal();
  void write_on_trigger();
  bool has_room_for_trigger();
  void begin_writing(Excerpt excerpt, const std::string &cause, std::optional<SlowRequest> slow);
  void end_writing();
  void count_failure(const std::string &cause);
  std::string shortage_in(const tare_part &part) const;

  const KeepOptions &keep_options_;
  const ExcerptFiles &files_;
  Session &session_;
  SharedStage *naming_;
  Trigger *trigger_ = nullptr;
  bool is_asked_ = false, had_findings_ = false;
  uint64_t elapsed_ns_ = 0, next_trigger_ns_ = 0;
  std::deque<WrittenFile> written_;
  std::vector<std::string> triggered_paths_;
  uint64_t file_count_ = 0, failures_ = 0;
  uint64_t slow_requests_ = 0, slow_past_limit_ = 0, slow_not_held_ = 0;
  std::string last_failure_, last_shortage_;
  std::future<WrittenFile> writing_;
};

}  // namespace tare::cli::sampling
