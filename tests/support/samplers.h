// A sampler that closes itself, and keeps copies of its records.
#ifndef TARE_TESTS_SAMPLERS_H
#define TARE_TESTS_SAMPLERS_H

#include <gmock/gmock.h>
#include <tare/recording.h>

#include <algorithm>
#include <ctime>
#include <stdexcept>
#include <string>
#include <vector>

namespace support {

// The fields of every type of record.
struct Kept : tare_record {
  uint64_t ip = 0, period = 0, tag = 0, address = 0, data_source = 0, latency = 0;
  uint64_t id = 0, since = 0, count = 0, start = 0, length = 0, file_size = 0;
  uint64_t streams = 0, cpu_ns = 0;
  uint32_t kernel_depth = 0;
  int32_t other_pid = 0, other_tid = 0;
  uint64_t stack_size = 0;
  std::vector<uint64_t> chain, registers;
  std::string text, build_id;

  explicit Kept(const tare_record &record) : tare_record(record) {
    if (type == TARE_RECORD_SAMPLE || type == TARE_RECORD_FAULT || type == TARE_RECORD_USER_STATE ||
        type == TARE_RECORD_WAIT_STACK || type == TARE_RECORD_WAKER_STACK) {
      const auto &sample = reinterpret_cast<const tare_sample &>(record);
      ip = sample.ip, period = sample.period, tag = sample.tag, address = sample.address;
      data_source = sample.data_source, latency = sample.latency,
      kernel_depth = sample.kernel_depth;
      stack_size = sample.stack_size;
      chain.assign(sample.chain, sample.chain + sample.chain_length);
      registers.assign(sample.registers, sample.registers + sample.register_count);
    } else if (type >= TARE_RECORD_BEGIN && type <= TARE_RECORD_RESUME) {
      id = reinterpret_cast<const tare_mark &>(record).id;
    } else if (type == TARE_RECORD_LOST || type == TARE_RECORD_DROPPED) {
      const auto &gap = reinterpret_cast<const tare_gap &>(record);
      since = gap.since, count = gap.count;
    } else if (type == TARE_RECORD_MAPPING) {
      const auto &mapping = reinterpret_cast<const tare_mapping &>(record);
      start = mapping.start, length = mapping.length, file_size = mapping.file_size;
      text = mapping.path, build_id = mapping.build_id;
    } else if (type >= TARE_RECORD_NAME && type <= TARE_RECORD_EXIT) {
      text = reinterpret_cast<const tare_task &>(record).name;
    } else if (type == TARE_RECORD_SPAN) {
      const auto &span = reinterpret_cast<const tare_span &>(record);
      since = span.since, streams = span.streams, cpu_ns = span.cpu_ns;
    } else if (type == TARE_RECORD_WAIT) {
      const auto &wait = reinterpret_cast<const tare_wait &>(record);
      since = wait.since, other_pid = wait.other_pid, other_tid = wait.other_tid;
      text = wait.other_name;
    } else if (type == TARE_RECORD_KIND) {
      text = reinterpret_cast<const tare_kind_mark &>(record).name;
    } else if (type == TARE_RECORD_NOTE) {
      text = reinterpret_cast<const tare_note &>(record).text;
    }
  }
};

using Records = std::vector<Kept>;

inline Records of_type(const Records &records, uint32_t type) {
  Records found;
  for (const Kept &record : records)
    if (record.type == type) found.push_back(record);
  return found;
}

inline testing::Matcher<uint64_t> Within(uint64_t least, uint64_t most) {
  return testing::AllOf(testing::Ge(least), testing::Le(most));
}

inline uint64_t record_clock_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
  return now.tv_sec * UINT64_C(1'000'000'000) + now.tv_nsec;
}

// Made-up costs, so that no test depends on a calibration or leaves one behind.
inline const tare_costs *costs_with_alpha(double alpha) {
  static tare_costs costs;
  costs = {};
  costs.size = sizeof costs;
  costs.alpha = alpha;
  costs.event_rate = 1;
  return &costs;
}

inline tare_sampler_options every(uint64_t period, const char *event, uint64_t flags = 0,
                                  int pid = 0) {
  tare_sampler_options options{};
  options.size = sizeof options;
  options.event = event;
  options.period = period;
  options.flags = flags;
  options.pid = pid;
  options.costs = costs_with_alpha(1000);
  return options;
}

// Lets PEBS batch however short the period is.
inline tare_sampler_options in_batches(tare_sampler_options options, uint64_t records = 100) {
  options.batch = records;
  return options;
}

inline int try_sampler(const tare_sampler_options &options) {
  tare_sampler *sampler = nullptr;
  const int result = tare_sampler_open(&sampler, &options);
  tare_sampler_close(sampler);
  return result;
}

// Starts at once. A call that fails throws tare's message, which ends the test.
class Sampler {
 public:
  explicit Sampler(const tare_sampler_options &options) {
    check(tare_sampler_open(&sampler_, &options));
    check(tare_sampler_start(sampler_));
  }
  Sampler(const Sampler &) = delete;
  Sampler &operator=(const Sampler &) = delete;
  ~Sampler() { tare_sampler_close(sampler_); }

  tare_sampler *get() const { return sampler_; }
  const tare_sampling *operator->() const { return tare_sampler_sampling(sampler_); }

  void drain() {
    const auto keep = [](const tare_record *record, void *kept) {
      static_cast<Records *>(kept)->emplace_back(*record);
      return 0;
    };
    check(tare_sampler_drain(sampler_, keep, &records));
    check(tare_sampler_totals(sampler_, &totals));
  }

  // Afterwards the records are in order of time.
  void finish() {
    check(tare_sampler_stop(sampler_));
    drain();
    std::stable_sort(records.begin(), records.end(),
                     [](const Kept &a, const Kept &b) { return a.time < b.time; });
  }

  Records all(uint32_t type = TARE_RECORD_SAMPLE) const { return of_type(records, type); }

  std::string notes() const {
    std::string text;
    for (const Kept &note : all(TARE_RECORD_NOTE)) text += note.text + "\n";
    return text;
  }

  Records records;
  tare_sample_totals totals = sized_totals();

 private:
  static void check(int result) {
    if (result < 0) throw std::runtime_error(tare_last_error());
  }

  static tare_sample_totals sized_totals() {
    tare_sample_totals blank{};
    blank.size = sizeof blank;
    return blank;
  }

  tare_sampler *sampler_ = nullptr;
};

}  // namespace support

#endif
