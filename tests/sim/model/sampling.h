// The sampling side of the simulated kernel: PEBS, IBS and plain overflow, and the rings that they
// write to. While a SamplingUnit exists, it answers for hardware events that have a period.
#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "model/machine.h"

namespace sim {

struct SamplingHardware {
  bool is_amd = false;  // under Linux 6.14, which gave IBS a software filter
  int max_precise = 3;
  bool records_every_event = true;  // from Ice Lake. Before, the others open and are silent
  bool loads_need_companion = false;
  uint64_t record_time_error = 0;  // older kernels omit the scheduler clock's offset
  bool records_have_time = true;   // from Skylake
};

// The state of the thread when an event occurs.
struct Instruction {
  uint64_t ip = 0x401000, r15 = 0;
  bool in_kernel = false, in_guest = false;
};

class SamplingUnit {
 public:
  explicit SamplingUnit(SamplingHardware hardware);
  ~SamplingUnit();
  SamplingUnit(const SamplingUnit &) = delete;
  SamplingUnit &operator=(const SamplingUnit &) = delete;

  static SamplingUnit *current();
  // The current unit if the descriptor is one of its own, or null.
  static SamplingUnit *holding(int fd);
  // Hardware events with a period, their companions, and the idle events that own rings.
  static bool takes(const perf_event_attr &attr);

  // The sampled event occurs so many times on CPU 0.
  void occur(uint64_t times, const Instruction &instruction = {});
  // Two PEBS records collide, as they can before Skylake, and are thrown away.
  void collide();

  // The running event is throttled. As since Linux 6.16, its group's leader tells of it.
  void throttle();

  int open(const perf_event_attr &attr, pid_t pid, int cpu, int group_fd);
  ssize_t read(int fd, void *buffer, size_t size);
  int ioctl(int fd, unsigned long request, uintptr_t argument);
  int map(int fd, size_t size, void **mapping);
  void close(int fd);

 private:
  using Words = std::vector<uint64_t>;

  struct Sampled {
    perf_event_attr attr{};
    pid_t pid = 0;
    int cpu = -1, output = -1, leader = -1;
    uint64_t id = 0, count = 0, lost = 0;
    bool is_on = false, is_evicted = false;
    perf_event_mmap_page *page = nullptr;
  };

  int check_intel(const perf_event_attr &attr, int group_fd) const;
  int check_amd(const perf_event_attr &attr) const;
  bool batches(const perf_event_attr &attr) const;
  bool finds_ibs_taken(const Sampled &event) const;
  Sampled &running();
  Words sample_record(const Sampled &event, const Instruction &at) const;
  void write_notice(Sampled &event, uint32_t type, const Words &body);
  void write(Sampled &event, const Words &record);

  SamplingHardware hardware_;
  std::map<int, Sampled> events_;
  uint64_t next_id_ = uint64_t{1} << 48;  // clear of the host's
};

}  // namespace sim
