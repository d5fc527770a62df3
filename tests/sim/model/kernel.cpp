// What happens to the simulated thread. What it asks for is in perf_calls.cpp.
#include "model/kernel.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "model/cpu.h"

namespace sim {
namespace {

Kernel *current_kernel = nullptr;

// A mistake in the test itself. It may be made in a signal handler, where nothing can be thrown.
[[noreturn]] void misuse(const char *what) {
  (void)std::fprintf(stderr, "simulated kernel: %s\n", what);
  std::abort();
}

}  // namespace

Kernel::Kernel(const Machine &machine)
    : machine_(machine), files_(machine.files()), clock_(machine.user_time) {
  if (current_kernel) misuse("only one can exist at a time");
  for (const Pmu &pmu : machine.pmus) cores_.push_back({pmu});
  if (!cores_.empty()) core_ = &cores_.front();
  install_trap_handlers();
  current_kernel = this;
}

Kernel::~Kernel() {
  current_kernel = nullptr;
}

Kernel &Kernel::current() {
  if (!current_kernel) misuse("called before one was made");
  return *current_kernel;
}

void Kernel::work(int64_t units) {
  account_time();
  for (Event &event : events_)
    if (event.is_counting() && !event.leader->is_throttled)
      event.occur(static_cast<uint64_t>(units) * rate_of(event.code));
}

void Kernel::elapse(uint64_t ns) {
  account_time(ns);
  reschedule();
}

void Kernel::reschedule(Placement placement) {
  account_time();
  deal_counters(placement);
}

void Kernel::deal_counters(Placement placement) {
  schedule(events_, core_, ~occupied_, placement);
  int counter = 0;
  for (Event &event : events_)
    if (event.core->pmu.system_wide && event.is_enabled()) event.put_on(counter++);
}

void Kernel::rotate() {
  rotate_queue(events_);
  reschedule();
}

void Kernel::occupy(Counters counters) {
  occupied_ = counters;
  reschedule();
  // The newcomers load values of their own.
  for (int counter = 0; counter < kMaxCounters; ++counter)
    if (counters >> counter & 1)
      core_->registers[counter] = (core_->registers[counter] + 777) & core_->pmu.mask();
}

void Kernel::migrate(const std::string &pmu_name) {
  const auto found = std::find_if(cores_.begin(), cores_.end(),
                                  [&](const Core &core) { return core.pmu.name == pmu_name; });
  if (found == cores_.end()) misuse("the machine has no such PMU");
  core_ = &*found;
  reschedule();
}

void Kernel::overflow(Code code) {
  account_time();
  Event &event = counting(code);
  event.collect();
  event.period_left = 0;
  event.reload();
}

void Kernel::throttle(Code code) {
  overflow(code);
  Event &event = counting(code);
  event.leader->is_throttled = true;
  event.leader->write_record(PERF_RECORD_THROTTLE, {0, 0, 0});
  event.write_record(PERF_RECORD_SAMPLE, {0x401000});
}

void Kernel::unthrottle(Code code) {
  account_time();
  Event &leader = *counting(code).leader;
  leader.is_throttled = false;
  leader.write_record(PERF_RECORD_UNTHROTTLE, {0, 0, 0});
  for (const Event *member : group_of(events_, leader)) member->publish();
}

void Kernel::move(Code code) {
  account_time();
  Event &event = counting(code);
  Counters unused = ~occupied_ & event.allowed_counters();
  for (const Event &other : events_)
    if (other.is_counting()) unused &= ~(Counters{1} << other.counter);
  if (unused == 0) misuse("no counter is free to move to");
  event.take_off();
  event.put_on(__builtin_ctzll(unused));
}

void Kernel::report_fault(const char *what) {
  if (*fault_ == '\0') fault_ = what;
}

uint64_t Kernel::rdpmc(uint32_t selector) {
  ++rdpmc_count;
  const auto grants_access = [](const Event &event) { return event.page != nullptr; };
  if (std::none_of(events_.begin(), events_.end(), grants_access)) {
    report_fault("rdpmc while no readable event is mapped");
    return 0;
  }
  const uint32_t number = selector & ~kFixedSelector;
  const uint32_t counter = selector & kFixedSelector ? kFirstFixed + number : number;
  if (number >= kFirstFixed || !(core_->pmu.counters() >> counter & 1)) {
    report_fault("rdpmc of a counter that this core lacks");
    return 0;
  }
  return core_->registers[counter];
}

// Comes before every change of state, so that each stretch of time is booked as it was spent.
void Kernel::account_time(uint64_t extra_ns) {
  const uint64_t ns = clock_.advance() + extra_ns;
  for (Event &event : events_) {
    if (event.is_enabled()) event.enabled_ns += ns;
    if (event.is_counting()) event.running_ns += ns;
  }
}

Event &Kernel::counting(Code code) {
  for (Event &event : events_)
    if (event.code == code && event.is_counting()) return event;
  misuse("no such event is on a counter");
}

}  // namespace sim
