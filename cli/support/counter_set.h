#pragma once

#include <tare/tare.h>

#include <memory>
#include <string>
#include <vector>

#include "support/errors.h"

namespace tare::cli {

// Passes on the result of a library call, or throws its message if it failed.
inline int check(int result) {
  if (result < 0) throw Error(tare_last_error());
  return result;
}

// Owns a set. The options' size is filled in here.
class CounterSet {
 public:
  explicit CounterSet(const std::string &events, tare_options options = {}) {
    options.size = sizeof options;
    tare_set *opened = nullptr;
    check(tare_open(&opened, events.c_str(), &options));
    set_.reset(opened);
  }

  tare_set *get() const { return set_.get(); }

  // The strings in the details last as long as the set.
  std::vector<tare_detail> details() const {
    std::vector<tare_detail> all(static_cast<size_t>(check(tare_event_count(get()))));
    check(tare_details(get(), all.data(), sizeof(tare_detail)));
    return all;
  }

 private:
  std::unique_ptr<tare_set, decltype(&tare_close)> set_{nullptr, tare_close};
};

}  // namespace tare::cli
