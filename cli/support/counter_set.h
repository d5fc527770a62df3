#pragma once

#include <tare/tare.h>

#include <memory>
#include <optional>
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

// The cause and remedy if one event cannot be opened with these options.
inline std::optional<std::string> why_not_countable(const char *event, tare_options options = {}) {
  options.flags |= TARE_ALLOW_MISSING | TARE_SYSCALL_READS;
  try {
    const CounterSet set(event, options);
    const tare_detail detail = set.details().at(0);
    return detail.error ? std::optional<std::string>(detail.cause) : std::nullopt;
  } catch (const Error &error) {
    return error.what();
  }
}

}  // namespace tare::cli
