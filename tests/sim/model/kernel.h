// A model of Linux's perf subsystem on x86, for one thread on one CPU. While a Kernel exists it
// answers libtare's system calls and the rdpmc instruction. Nothing happens by itself but the
// passing of time: the test says when work is done and when the kernel steps in.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "model/clock.h"
#include "model/machine.h"
#include "model/scheduler.h"

namespace sim {

// What has been asked of the kernel, software events and refused calls included.
struct Calls {
  size_t open = 0, read = 0, ioctl = 0, map = 0, unmap = 0, close = 0, file = 0;

  size_t total() const { return open + read + ioctl + map + unmap + close + file; }
};

class Kernel {
 public:
  explicit Kernel(const Machine &machine);
  ~Kernel();
  Kernel(const Kernel &) = delete;
  Kernel &operator=(const Kernel &) = delete;

  static Kernel &current();

  // What happens to the thread. A Code means the one event of that kind that is on a counter.

  // Each event on a counter occurs rate() times a unit.
  void work(int64_t units);
  // The thread runs for this much longer, and is then switched out and in.
  void elapse(uint64_t ns);
  // The thread is switched out and in.
  void reschedule(Placement placement = Placement::kUsual);
  // The multiplexing timer fires.
  void rotate();
  // Others hold these counters from now on, as events pinned to the CPU do.
  void occupy(Counters counters);
  // The thread moves to a core of another type.
  void migrate(const std::string &pmu_name);
  // The event's period ends now. Only its own page changes.
  void overflow(Code code);
  // The event overflows once too often. As since Linux 6.16, its whole group stands still, and only
  // the leader's ring says so. The test raises the signal.
  void throttle(Code code);
  // The next tick lets the group go on. Its pages are published without a reload.
  void unthrottle(Code code);
  // The event moves to a free counter. Only its own page changes.
  void move(Code code);

  // Replaces rate() in work().
  std::function<int64_t(Code)> rate_of = rate;

  // Lets libtare try events on known work, which is one unit. It keeps the results until it exits.
  bool tries_events = false;

  // Return an errno to refuse a call, or 0 to let it go on.
  std::function<int(const perf_event_attr &)> refuse_open;
  std::function<int(size_t size)> refuse_map;

  // What a test can observe.

  Calls calls;
  size_t rdpmc_count = 0;
  std::set<int> descriptors;
  std::set<void *> mappings;
  const Events &events() const { return events_; }
  // The first thing done that a real machine would have punished, or "".
  const char *fault() const { return fault_; }
  void report_fault(const char *what);

  // The system calls for hardware events, and rdpmc. syscalls.cpp and cpu.cpp lead here.

  int check_permission(const perf_event_attr &attr, pid_t pid) const;
  int open(const perf_event_attr &attr, int cpu, int group_fd);
  ssize_t read(Event &event, void *buffer, size_t size);
  int ioctl(Event &event, unsigned long request, uintptr_t argument);
  int map(Event &event, size_t size, void **mapping);
  void unmap(Event &event);
  void close(Event &event);
  uint64_t rdpmc(uint32_t selector);
  Event *find_descriptor(int fd);
  Event *find_mapping(const void *mapping);
  const Files &files() const { return files_; }

 private:
  void account_time(uint64_t extra_ns = 0);
  void deal_counters(Placement placement);
  Core *core_for(const perf_event_attr &attr);
  bool may_join(Event &event, Event &leader);
  Event &counting(Code code);
  void take_off_disabled();
  void free_if_unused(Event &event);

  Machine machine_;
  Files files_;
  Clock clock_;
  std::vector<Core> cores_;
  Core *core_ = nullptr;  // the type that the thread is on
  Counters occupied_ = 0;
  Events events_;
  const char *fault_ = "";
};

}  // namespace sim
