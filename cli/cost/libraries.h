// tare and a libpapi behind the same calls, so that one template times both. The calls that are
// timed are inline and give the library's own result, which is negative on failure.
#pragma once

#include <tare/region.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "cost/events.h"
#include "cost/paths.h"
#include "cost/timer.h"
#include "cost/worker.h"
#include "support/counter_set.h"

namespace tare::cli::cost {

// The library, read path and events that one row of the report times.
struct Subject {
  Path path;
  bool fenced;
  Names events;
  std::string library;  // the file, for Path::papi
};

class TareLibrary {
 public:
  explicit TareLibrary(const Subject &subject);

  void open() { set_ = owner_.emplace(list_, options_).get(); }
  void close() { owner_.reset(); }
  // Throws unless the open set takes its path, as it may not once it has run.
  void require_path() const;
  void require_parking() const;
  void prepare_regions(const std::string &folder);
  static void check_result(int result) { check(result); }
  tare_set *set() const { return set_; }

  int start() { return tare_start(set_); }
  int stop(int64_t *values) { return tare_stop(set_, values); }
  [[gnu::always_inline]] int read(int64_t *values) { return tare_read(set_, values); }
  [[gnu::always_inline]] int read_stamped(int64_t *values, int64_t *stamp) {
    *stamp = static_cast<int64_t>(unordered_ticks());
    return tare_read(set_, values);
  }
  int reset() { return tare_reset(set_); }
  int accumulate(int64_t *totals) { return tare_accumulate(set_, totals); }
  static int begin(const char *name) { return tare_region_begin(name); }
  static int end(const char *name) { return tare_region_end(name); }

 private:
  tare_set *set_ = nullptr;
  Path path_;
  std::string list_;
  tare_options options_;
  std::optional<CounterSet> owner_;
};

class PapiLibrary {
 public:
  // Loads and initialises the library, and finds its names for the events.
  explicit PapiLibrary(const Subject &subject);

  void open();
  void close();
  static void require_path() {}
  static void require_parking() {}
  void prepare_regions(const std::string &folder);
  void check_result(int result) const;
  int version() const { return version_; }

  int start() { return start_(set_); }
  int stop(int64_t *values) { return stop_(set_, values); }
  int read(int64_t *values) { return read_(set_, values); }
  int read_stamped(int64_t *values, int64_t *stamp) { return read_ts_(set_, values, stamp); }
  int reset() { return reset_(set_); }
  int accumulate(int64_t *totals) { return accum_(set_, totals); }
  int begin(const char *name) { return begin_(name); }
  int end(const char *name) { return end_(name); }

 private:
  template <typename Function>
  void find(Function *&function, const char *name);
  void initialise();
  void add_by_any_name(const std::string &event);

  int set_ = -1;
  int (*read_)(int, int64_t *) = nullptr;
  int (*read_ts_)(int, int64_t *, int64_t *) = nullptr;
  int (*start_)(int) = nullptr;
  int (*stop_)(int, int64_t *) = nullptr;
  int (*reset_)(int) = nullptr;
  int (*accum_)(int, int64_t *) = nullptr;
  int (*begin_)(const char *) = nullptr;
  int (*end_)(const char *) = nullptr;
  int (*create_)(int *) = nullptr;
  int (*add_)(int, const char *) = nullptr;
  int (*cleanup_)(int) = nullptr;
  int (*destroy_)(int *) = nullptr;
  const char *(*strerror_)(int) = nullptr;
  void *handle_ = nullptr;
  int version_ = 0;
  Names names_;
};

// The version of PAPI that the file implements, as "7.0". Throws if it is no libpapi.
std::string papi_version_of(const std::string &library);

// Makes a Kind<TareLibrary> or a Kind<PapiLibrary>.
template <template <typename> class Kind, typename... Arguments>
std::unique_ptr<Benchmark> benchmark_for(const Subject &subject, Arguments &&...arguments) {
  if (subject.path == Path::papi) return std::make_unique<Kind<PapiLibrary>>(subject, arguments...);
  return std::make_unique<Kind<TareLibrary>>(subject, arguments...);
}

}  // namespace tare::cli::cost
