#include "record/session.h"

#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>

#include "support/counter_set.h"

namespace tare::cli::sampling {
namespace {

// A process that has ended answers signals until its parent collects it, but a pidfd tells at once.
bool has_ended(pid_t process, const Descriptor &pidfd) {
  pollfd watched{pidfd.get(), POLLIN, 0};
  return pidfd ? poll(&watched, 1, 0) > 0 : kill(process, 0) < 0 && errno == ESRCH;
}

}  // namespace

Session::Session(const tare_sampler_options &options, CallGraph graph) {
  tare_sampler *opened = nullptr;
  check(tare_sampler_open(&opened, &options));
  sampler_.reset(opened);
  rings_.resize(static_cast<size_t>(check(tare_sampler_descriptors(opened, nullptr, 0))));
  tare_sampler_descriptors(opened, rings_.data(), static_cast<int>(rings_.size()));
  totals_.size = sizeof totals_;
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
  tare_origin origin{};
  origin.size = sizeof origin;
  origin.command = command.c_str();
  check(tare_writer_open(&writer_, fd, &origin, &sampling()));
  check(tare_sampler_start(sampler_.get()));
}

void Session::add(std::unique_ptr<Stage> stage) {
  Link *last = links_.empty() ? nullptr : &links_.back();
  Link &link = links_.emplace_back(Link{std::move(stage), this, nullptr});
  if (last) last->next = &link;
  link.stage->connect(take_after, &link);
  for (uint32_t type = 0; type < 64; type++)
    special_types_ |= uint64_t{link.stage->takes(type)} << type;
}

// Apart from take(), which then needs no stack frame for each mark.
[[gnu::noinline]] int Session::take_from(const Link *link, const tare_record *record) {
  for (; link; link = link->next) {
    if (link->stage->takes(record->type)) return link->stage->take(*record);
  }
  if (record->type == TARE_RECORD_NOTE)
    notes_.emplace_back(reinterpret_cast<const tare_note *>(record)->text);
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
  if (result >= 0 && tare_writer_flush(writer_, &totals_) >= 0) return;
  failure_ = tare_last_error();
  tare_sampler_stop(sampler_.get());
}

Clock::time_point Session::next_drain() const {
  return Clock::now() + std::chrono::nanoseconds(tare_sampler_wait_ns(sampler_.get()));
}

ChildEnd Session::follow(Child &child) {
  while (failure_.empty()) {
    if (const std::optional<ChildEnd> end = child.wait(next_drain(), rings_)) return *end;
    drain();
  }
  return child.wait();
}

void Session::follow(Supervisor &supervisor, pid_t process, Deadline deadline) {
  const Descriptor pidfd(static_cast<int>(syscall(SYS_pidfd_open, process, 0)));
  std::vector<int> watched = rings_;
  if (pidfd) watched.push_back(pidfd.get());
  const Clock::time_point end = deadline.value_or(Clock::time_point::max());
  while (failure_.empty()) {
    supervisor.sleep(std::min(next_drain(), end), watched);
    if (supervisor.interruption() || Clock::now() >= end || has_ended(process, pidfd)) return;
    drain();
  }
}

void Session::finish() {
  if (!failure_.empty()) return;
  check(tare_sampler_stop(sampler_.get()));
  drain(true);
  if (failure_.empty() && tare_writer_close(std::exchange(writer_, nullptr), &totals_) < 0) {
    failure_ = tare_last_error();
  }
}

}  // namespace tare::cli::sampling
