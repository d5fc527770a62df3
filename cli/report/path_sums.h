// Sums over threads, which remember how far they can be trusted.
#pragma once

#include <tare/region_file.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "report/combined_rate.h"

namespace tare::cli::report {

// From best to worst. A partial value lacks the share of some threads, and so is a lower bound.
enum class Status : uint8_t { exact, estimated, partial, not_counted };

const char *status_name(Status status);

struct Amount {
  int64_t net = 0;
  int64_t raw = 0;
  double noise = 0;
  Status status = Status::not_counted;

  static Amount zero() { return {0, 0, 0, Status::exact}; }
  // The sum has the worse of the two statuses.
  void add(const Amount &more);

  bool counted() const { return status != Status::not_counted; }
  bool whole() const { return status <= Status::estimated; }
  bool within_noise() const { return counted() && noise > 0 && static_cast<double>(net) <= noise; }
};

// One event on one call path, in counts: Event::scale gives its unit.
struct Value {
  Amount inclusive;
  Amount exclusive;
  int64_t minimum = TARE_MISSING;  // of one call, raw
  int64_t maximum = TARE_MISSING;
  std::optional<double> coverage;
};

// One thread's calls of one path.
struct Contribution {
  const tare_region_path &path;
  double weight;   // of this thread, in the mean coverage
  double ns;       // net elapsed time
  TimeRange life;  // of its process
  size_t events;   // how many the profile has so far
};

class PathSums {
 public:
  // Add a thread's calls first, and then its value of each event. For an event of the whole
  // machine, give `overlap`; see Lifetime. Threads with the same `overlap` counted the same thing,
  // so only their largest count is kept.
  void add_calls(const Contribution &from);
  void add_value(const Contribution &from, size_t event, const tare_region_value &value,
                 double inner_noise, std::optional<size_t> overlap);

  // What together() needs of an event that is not the whole machine's. It takes memory for each
  // process, which add_value() does not.
  void add_rate(const Contribution &from, size_t event, const tare_region_value &value);
  // After the last thread of each process.
  void end_process(TimeRange life);

  // Call these after end_process(). A worker is a thread that ran its own regions under another
  // thread's path. add_worker_counts() takes what it counted there.
  void add_workers(uint32_t count) { workers_ += count; }
  void add_worker_counts(size_t event, const Amount &worker_counts);
  uint32_t workers() const { return workers_; }
  // The inclusive count with those of the workers, which value() leaves to the paths inside.
  Amount with_workers(size_t event) const;

  void add_waits(size_t event, const Amount &waits);
  bool has_waits() const { return !extras().waits.empty(); }
  // The inclusive count without the waits.
  Amount work(size_t event) const;

  // Call it when a rank, a record or a call is missing that may have been on this path.
  void doubt() { may_lack_threads_ = true; }

  // Call it when these sums mix several threads, and so cannot be compared with one thread's.
  void pool() { pooled_ = true; }
  bool pooled() const { return pooled_; }

  Value value(size_t event) const;

  // The event's rate over all threads, and the time for which they had it.
  TimedCount together(size_t event) const;
  const CombinedRate &combined_rate(size_t event) const;
  // Whether `total` has more threads than this on a machine that counted the event.
  bool shares_machine(const PathSums &total, size_t event) const;

  uint64_t bytes() const { return bytes_; }
  uint64_t calls() const { return calls_; }
  uint64_t abandoned() const { return abandoned_; }
  uint32_t open() const { return open_; }
  bool inherited() const { return inherited_; }
  uint32_t threads() const { return threads_; }

 private:
  struct Sum {
    int64_t net = 0;
    int64_t raw = 0;
    double noise = 0;
    uint32_t threads = 0;
    bool estimated = false;
    bool overflowed = false;

    void add(int64_t more_net, int64_t more_raw, double more_noise, int32_t status);
    Amount amount(uint32_t all_threads) const;
  };
  struct LargestInOverlap {
    size_t overlap;
    tare_region_value value;
    double inner_noise;
    uint32_t threads;
    TimedCount timed;
  };
  struct EventSums {
    Sum inclusive;
    Sum exclusive;
    int64_t minimum = INT64_MAX;
    int64_t maximum = 0;
    double covered_weight = 0;

    void add(const tare_region_value &value, double inner_noise);
    void add_largest(const std::vector<LargestInOverlap> &largest);
  };
  // What few reports need. It is apart because --by makes sums for each path of each member.
  struct Extras {
    // All are by event.
    std::vector<std::vector<LargestInOverlap>> largest;  // not yet in the sums
    std::vector<Amount> worker_counts, waits;
    std::vector<CombinedRate> rates;
  };

  static void keep_largest(std::vector<LargestInOverlap> &largest, LargestInOverlap thread);
  const Extras &extras() const;
  Extras &make_extras();
  const std::vector<LargestInOverlap> &largest(size_t event) const;

  uint64_t calls_ = 0;
  uint64_t bytes_ = 0;
  uint64_t abandoned_ = 0;
  uint32_t open_ = 0;
  bool inherited_ = false;
  bool pooled_ = false;
  bool may_lack_threads_ = false;
  uint32_t threads_ = 0;
  uint32_t threads_with_calls_ = 0;
  uint32_t workers_ = 0;
  double weight_ = 0;
  std::vector<EventSums> events_;
  std::unique_ptr<Extras> extras_;
};

}  // namespace tare::cli::report
