// A set with overflow that closes itself, and a record of the calls that it got.
#ifndef TARE_TESTS_OVERFLOWING_SET_H
#define TARE_TESTS_OVERFLOWING_SET_H

#include <tare/overflow.h>

#include "support/child.h"
#include "support/sets.h"

namespace support {

class OverflowingSet {
 public:
  OverflowingSet(const char *events, const std::vector<uint64_t> &periods,
                 const tare_options &options = with_flags(0))
      : calls(periods.size()) {
    const tare_overflow_options overflow{sizeof overflow, periods.data(), periods.size(), record,
                                         this};
    opened = tare_open_with_overflow(&set, events, &options, &overflow);
  }
  OverflowingSet(const OverflowingSet &) = delete;
  OverflowingSet &operator=(const OverflowingSet &) = delete;
  ~OverflowingSet() { tare_close(set); }

  operator tare_set *() const { return set; }

  tare_set *set = nullptr;
  int opened = 0;
  Values calls;
  int64_t missed = 0, calls_on_other_threads = 0;
  uint64_t last_address = 0;
  void (*also)(OverflowingSet &) = nullptr;

 private:
  static void record(const tare_overflow *overflow) {
    auto &self = *static_cast<OverflowingSet *>(overflow->data);
    self.calls[overflow->index]++;
    self.missed += static_cast<int64_t>(overflow->missed);
    self.calls_on_other_threads += thread_id() != self.thread_;
    self.last_address = overflow->address;
    if (self.also != nullptr) self.also(self);
  }

  pid_t thread_ = thread_id();
};

}  // namespace support

#endif
