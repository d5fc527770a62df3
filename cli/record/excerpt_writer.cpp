#include "record/excerpt_writer.h"

#include <fmt/format.h>

#include "record/figures.h"
#include "support/counter_set.h"
#include "support/output.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::sampling {
namespace {

constexpr size_t most_listed_files = 100;

// A slow request during the pause is written when the pause ends, so it must still be in memory
// then.
uint64_t pause_between_triggers(const KeepOptions &keep_options) {
  constexpr Nanoseconds longest = std::chrono::seconds(10);
  return (keep_options.time.count() ? std::min(keep_options.time / 2, longest) : longest).count();
}

void add_note(tare_excerpt *excerpt, const std::string &text) {
  const uint64_t time = tare_excerpt_part(excerpt)->start_time;
  const tare_note note{{sizeof note, TARE_RECORD_NOTE, 0, -1, 0, 0, time}, text.c_str()};
  if (!text.empty()) check(tare_excerpt_add(&note.record, excerpt));
}

std::string note_on_part(const tare_part &part, const tare_sample_totals &whole) {
  if (part.totals->elapsed_ns == whole.elapsed_ns) return "";
  return fmt::format(
      "This is the latest {} of a recording that had run for {}. Its figures are those of this "
      "part, and requests that began before it are left out.",
      duration(static_cast<double>(part.totals->elapsed_ns)),
      duration(static_cast<double>(whole.elapsed_ns)));
}

std::string note_on_trigger(const std::optional<SlowRequest> &slow) {
  if (!slow) return "";
  return fmt::format("It was written because request {} of process {} took {}.", slow->id,
                     slow->pid, duration(static_cast<double>(slow->ns())));
}

}  // namespace

ExcerptWriter::ExcerptWriter(const KeepOptions &keep_options, const ExcerptFiles &files,
                             Session &session, std::unique_ptr<Stage> naming)
    : keep_options_(keep_options), files_(files), session_(session) {
  auto shared = std::make_unique<SharedStage>(std::move(naming));
  naming_ = shared.get();
  session.add(std::move(shared));
  if (!keep_options.trigger.count()) return;
  auto trigger = std::make_unique<Trigger>(keep_options.trigger.count());
  trigger_ = trigger.get();
  session.add(std::move(trigger));
}

// A request's last samples and switches can come a drain after its end.
void ExcerptWriter::after_drain() {
  if (writing_.valid() && writing_.wait_for(Nanoseconds(0)) == std::future_status::ready)
    end_writing();
  const uint64_t now = session_.totals().elapsed_ns;
  const bool ends_span = std::exchange(elapsed_ns_, now) != now;
  if (ends_span && !writing_.valid()) {
    if (had_findings_ && now >= next_trigger_ns_) write_on_trigger();
    if (is_asked_ && !writing_.valid()) write_on_signal();
  }
  had_findings_ = trigger_ && trigger_->findings();
}

WrittenFile ExcerptWriter::finish() {
  end_writing();
  if (trigger_ && trigger_->findings()) write_on_trigger();
  end_writing();
  if (is_asked_) write_on_signal();
  end_writing();
  begin_writing(session_.excerpt(), "end", std::nullopt);
  return writing_.get();
}

void ExcerptWriter::write_on_signal() {
  is_asked_ = false;
  begin_writing(session_.excerpt(), "signal", std::nullopt);
}

// Moving or removing a file makes room for another.
bool ExcerptWriter::has_room_for_trigger() {
  const auto is_gone = [](const std::string &path) {
    return access(path.c_str(), F_OK) < 0 && errno == ENOENT;
  };
  std::vector<std::string> &paths = triggered_paths_;
  paths.erase(std::remove_if(paths.begin(), paths.end(), is_gone), paths.end());
  return static_cast<int64_t>(paths.size()) < keep_options_.most_triggered_files;
}

void ExcerptWriter::write_on_trigger() {
  const Trigger::Findings found = trigger_->findings().value();
  trigger_->clear();
  slow_requests_ += found.count;
  next_trigger_ns_ = elapsed_ns_ + pause_between_triggers(keep_options_);
  if (!has_room_for_trigger()) {
    if (!slow_past_limit_) {
      warn(fmt::format("--trigger has left {}, and writes no more until one is moved or removed.",
                       quantity(triggered_paths_.size(), "file")));
    }
    slow_past_limit_ += found.count;
    return;
  }
  Excerpt excerpt = session_.excerpt();
  const uint64_t start = tare_excerpt_part(excerpt.get())->start_time;
  const SlowRequest &shown = found.slowest.start >= start ? found.slowest : found.latest;
  if (found.slowest.start < start) {
    slow_not_held_++;
    add_note(excerpt.get(),
             fmt::format("A request that took {} began before this part, and so is not among its "
                         "requests. Give --keep more.",
                         duration(static_cast<double>(found.slowest.ns()))));
  }
  begin_writing(std::move(excerpt), "slow", shown);
}

std::string ExcerptWriter::shortage_in(const tare_part &part) const {
  const uint64_t held_ns = part.totals->elapsed_ns;
  if (held_ns == session_.totals().elapsed_ns || Nanoseconds(held_ns) >= keep_options_.time)
    return "";
  return fmt::format(
      "{} held only {} of the {} that were asked for. Give --keep a larger size too.",
      size_text(static_cast<double>(keep_options_.bytes)), duration(static_cast<double>(held_ns)),
      duration(static_cast<double>(keep_options_.time.count())));
}

void ExcerptWriter::begin_writing(Excerpt excerpt, const std::string &cause,
                                  std::optional<SlowRequest> slow) {
  const tare_part &part = *tare_excerpt_part(excerpt.get());
  const std::string shortage = shortage_in(part);
  if (!shortage.empty()) last_shortage_ = shortage;
  for (const std::string &note :
       {note_on_part(part, session_.totals()), note_on_trigger(slow), shortage})
    add_note(excerpt.get(), note);
  const WrittenFile draft{
      "", 0, *part.totals, part.first_period, cause, part.start_time, part.start_unix_ns, slow};
  const auto write = [&files = files_](Excerpt held, SharedStage::Handover names,
                                       WrittenFile written) {
    std::move(names).restate_into(held.get());
    const auto contents = [&held](int fd) { return tare_excerpt_write(held.get(), fd); };
    const ExcerptFiles::File file = written.cause == "end"
                                        ? files.write_last(contents)
                                        : files.write_labelled(written.cause, contents);
    written.path = file.path, written.bytes = file.bytes;
    return written;
  };
  try {
    writing_ = std::async(cause == "end" ? std::launch::deferred : std::launch::async, write,
                          std::move(excerpt), naming_->hand_over(), draft);
  } catch (const std::system_error &error) {
    count_failure(fmt::format("cannot start a thread to write a file: {}.", error.what()));
  }
}

void ExcerptWriter::end_writing() {
  if (!writing_.valid()) return;
  try {
    const WrittenFile file = writing_.get();
    warn(fmt::format("wrote {} ({})", file.path, size_text(static_cast<double>(file.bytes))));
    if (file.slow) triggered_paths_.push_back(file.path);
    file_count_++;
    written_.push_back(file);
    if (written_.size() > most_listed_files) written_.pop_front();
  } catch (const std::exception &error) {
    count_failure(error.what());
  }
}

void ExcerptWriter::count_failure(const std::string &cause) {
  failures_++;
  last_failure_ = cause;
  warn(cause + " Recording goes on.");
}

std::vector<std::string> ExcerptWriter::warnings() const {
  std::vector<std::string> all;
  if (!last_shortage_.empty()) all.push_back(last_shortage_);
  if (trigger_ && !session_.totals().requests) {
    all.emplace_back(
        "--trigger saw no requests. They come from the program's marks, or from --request.");
  }
  if (slow_past_limit_) {
    all.push_back(fmt::format("No file was written for {}, as --max-files was reached.",
                              quantity(slow_past_limit_, "slow request")));
  }
  if (slow_not_held_) {
    all.push_back(fmt::format("In {}, the slowest request began before the part. Give --keep more.",
                              quantity(slow_not_held_, "file")));
  }
  if (failures_) {
    all.push_back(fmt::format("{} could not be written. The last error was: {}",
                              quantity(failures_, "file"), last_failure_));
  }
  return all;
}

}  // namespace tare::cli::sampling
