#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "record/probes/tracefs.h"

namespace tare::cli::probes {

// This recorder's definitions in the kernel's uprobe_events. A definition alone changes no program.
// Only an open perf event does, and the kernel closes that when the recorder ends. The definitions
// would stay behind, so a janitor process removes them if the recorder is killed. If the janitor is
// killed too, the next recorder removes them.
class EventGroup {
 public:
  // Throws an Error that names the right that is lacking.
  EventGroup();
  EventGroup(const EventGroup &) = delete;
  EventGroup &operator=(const EventGroup &) = delete;
  ~EventGroup();

  // Adds a site to the event of this name. The offsets are in the file, and the semaphore's may be
  // 0. All sites of one event must fetch the same type. Returns 0, or the kernel's errno.
  int add(const char *event, const Descriptor &file, uint64_t offset, uint64_t semaphore,
          const std::string &fetch);
  uint64_t id(const char *event) const;

 private:
  bool lock(uint64_t number, short type) const;
  bool remove(uint64_t number) const;
  void sweep() const;
  void start_janitor();
  [[noreturn]] void be_janitor(int lifeline) const;

  Tracefs tracefs_;
  Descriptor definitions_;
  uint64_t number_ = 0;
  Descriptor lifeline_;
  pid_t janitor_ = 0;
};

}  // namespace tare::cli::probes
