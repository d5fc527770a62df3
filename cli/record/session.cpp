#include "record/session.h"

#include <algorithm>

#include "support/counter_set.h"
#include "support/watched_processes.h"

namespace tare::cli::sampling {
namespace {

constexpr size_t most_notes = 256;

tare_origin origin_of(const std::string &command) {
  tare_origin origin{};
  origin.size = sizeof origin;
  origin.command = command.c_str();
  return origin;
}

}  // namespace

Session::Session(const tare_sampler_options &options, CallGraph graph) {
  tare_sampler *opened = nullptr;
  check(tare_sampler_open(&opened, &options));
  sampler_.reset(opened);
  rings_.resize(static_cast<size_t>(check(tare_sampler_descriptors(opened, nullptr, 0))));
  tare_sampler_descriptors(opened, rings_.data(), static_cast<int>(rings_.size()));
  totals_.size = sizeof totals_;
  for (uint64_t i = 0; i < sampling().stream_count; i++)
    probe_streams_ |= uint64_t{sampling().streams[i]->role == TARE_ROLE_BEGINS} << i;
  if (sampling().flags & (TARE_SAMPLE_CALL_CHAIN | TARE_SAMPLE_WAITS))
    add(unwinding_stage(sampling(), graph));
}

Session::~Session() {
  tare_writer_close(writer_, nullptr);
}

Child::Environment Session::environment() {
  return {{TARE_RECORDER_VARIABLE, std::to_string(getpid())}};
}

void Session::start(int fd, const std::string &command) {
  const tare_origin origin = origin_of(command);
  check(tare_writer_open(&writer_, fd, &origin, &sampling()));
  start_sampling();
}

void Session::start_in_memory(uint64_t ns, uint64_t bytes, const std::string &command) {
  const tare_origin origin = origin_of(command);
  check(tare_writer_open_window(&writer_, ns, bytes, &origin, &sampling()));
  is_in_memory_ = true;
  start_sampling();
}

void Session::start_sampling() {
  check(tare_sampler_start(sampler_.get()));
  drained_at_ = Clock::now();
}

Excerpt Session::excerpt() {
  tare_excerpt *excerpt = nullptr;
  check(tare_excerpt_open(&excerpt, writer_));
  return {excerpt, tare_excerpt_close};
}

void Session::add(std::unique_ptr<Stage> stage) {
  Link *last = links_.empty() ? nullptr : &links_.back();
  Link &link = links_.emplace_back(Link{std::move(stage), this, nullptr});
  if (last) last->next = &link;
  link.stage->connect(take_after, &link);
  special_types_ |= link.stage->types();
}

[[gnu::noinline]] void Session::remember(const tare_record &record) {
  if (record.type == TARE_RECORD_SPAN) {
    const auto &span = reinterpret_cast<const tare_span &>(record);
    if (probe_streams_ & ~span.streams) probes_closed_until_ = record.time;
    return;
  }
  const char *note = reinterpret_cast<const tare_note &>(record).text;
  if (notes_.size() < most_notes && std::find(notes_.begin(), notes_.end(), note) == notes_.end())
    notes_.emplace_back(note);
}

// Apart from take(), which then needs no stack frame for each mark.
[[gnu::noinline]] int Session::take_from(const Link *link, const tare_record *record) {
  for (; link; link = link->next) {
    if (link->stage->takes(record->type)) return link->stage->take(*record);
  }
  if (record->type == TARE_RECORD_NOTE || record->type == TARE_RECORD_SPAN) remember(*record);
  return tare_writer_add(record, writer_);
}

int Session::take_after(const tare_record *record, void *link) {
  const Link &before = *static_cast<Link *>(link);
  return before.session->take_from(before.next, record);
}

int Session::take(const tare_record *record, void *session) {
  Session &self = *static_cast<Session *>(session);
  if (!(self.special_types_ >> record->type & 1)) return tare_writer_add(record, self.writer_);
  return self.take_from(self.links_.empty() ? nullptr : &self.links_.front(), record);
}

void Session::drain(bool is_last) {
  int result = tare_sampler_drain(sampler_.get(), take, this);
  for (const Link &link : links_) result = result < 0 ? result : link.stage->end_drain(is_last);
  tare_sampler_totals(sampler_.get(), &totals_);
  if (result < 0 || tare_writer_flush(writer_, &totals_) < 0) return stop_for(tare_last_error());
  drained_at_ = Clock::now();
  try {
    if (after_drain_ && !is_last) after_drain_();
  } catch (const Error &error) {
    stop_for(error.what());
  }
}

void Session::stop_for(const std::string &failure) {
  failure_ = failure;
  tare_sampler_stop(sampler_.get());
}

Clock::time_point Session::next_drain() const {
  return drained_at_ + std::chrono::nanoseconds(tare_sampler_wait_ns(sampler_.get()));
}

ChildEnd Session::follow(Child &child) {
  while (failure_.empty()) {
    if (const std::optional<ChildEnd> end = child.wait(next_drain(), rings_)) return *end;
    drain();
  }
  return child.wait();
}

void Session::follow(Supervisor &supervisor, const std::vector<int64_t> &processes,
                     Deadline deadline) {
  WatchedProcesses living(processes);
  std::vector<int> watched = rings_;
  watched.push_back(-1);
  const Clock::time_point end = deadline.value_or(Clock::time_point::max());
  while (failure_.empty()) {
    watched.back() = living.descriptor();
    supervisor.sleep(std::min(next_drain(), end), watched);
    if (supervisor.interruption() || Clock::now() >= end) return;
    if (!processes.empty() && living.have_all_ended()) return;
    drain();
  }
}

void Session::finish() {
  if (!failure_.empty()) return;
  check(tare_sampler_stop(sampler_.get()));
  drain(true);
  if (!failure_.empty() || is_in_memory_) return;
  if (tare_writer_close(std::exchange(writer_, nullptr), &totals_) < 0)
    failure_ = tare_last_error();
}

}  // namespace tare::cli::sampling
