// For tests of request marks.
#ifndef TARE_TESTS_COLLECTING_H
#define TARE_TESTS_COLLECTING_H

#include <unistd.h>

#include <map>

#include "lone_collector.h"
#include "support/samplers.h"

namespace support {

inline void serve_requests(uint64_t first, uint64_t count) {
  for (uint64_t id = first; id < first + count; id++) {
    tare_request_begin(id);
    tare_request_end();
  }
}

// "b1 e1", with ! for unbalanced marks, ?N for N dropped ones, and kinds in brackets.
inline std::string spelled(const Records &records) {
  std::string text;
  for (const Kept &record : records) {
    if (record.type == TARE_RECORD_DROPPED) text += " ?" + std::to_string(record.count);
    if (record.type == TARE_RECORD_KIND) text += " [" + record.text + "]";
    if (record.type < TARE_RECORD_BEGIN || record.type > TARE_RECORD_RESUME) continue;
    text += std::string(" ") + "bepr"[record.type - TARE_RECORD_BEGIN] + std::to_string(record.id);
    if (record.flags & TARE_UNBALANCED) text += '!';
  }
  return text.empty() ? text : text.substr(1);
}

// Records marks with no event open, as a sampler does between bursts.
class Collector {
 public:
  enum How { kAttach, kLaunch };

  explicit Collector(How how, uint64_t usage_spacing_ns = 0, pid_t pid = getpid())
      : collector_(lone_collector_start(pid, how == kLaunch, usage_spacing_ns, nullptr)) {}
  explicit Collector(const char *events, How how = kAttach, uint64_t usage_spacing_ns = 0,
                     pid_t pid = getpid())
      : collector_(lone_collector_start(pid, how == kLaunch, usage_spacing_ns, events)) {}
  Collector(const Collector &) = delete;
  Collector &operator=(const Collector &) = delete;
  ~Collector() { lone_collector_close(collector_); }

  lone_collector *get() const { return collector_; }

  void drain(bool is_last = false) {
    const auto keep = [](const tare_record *record, void *context) {
      auto *self = static_cast<Collector *>(context);
      if (record->type == TARE_RECORD_COUNTS) self->keep_counts(*record);
      self->records.emplace_back(*record);
      if (record->type == TARE_RECORD_KIND)
        self->records.back().text = reinterpret_cast<const tare_kind_mark *>(record)->name;
      if (record->type == TARE_RECORD_USAGE)
        self->usages.push_back(*reinterpret_cast<const tare_usage *>(record));
      if (record->type == TARE_RECORD_NOTE) self->notes += self->records.back().text + "\n";
      return 0;
    };
    counts = lone_collector_drain(collector_, is_last, keep, this);
  }
  void finish() { drain(true); }

  Records all(uint32_t type) const { return of_type(records, type); }

  Records records;
  std::vector<tare_usage> usages;
  std::map<uint64_t, std::vector<int64_t>> counted;  // by request, for its last part
  std::string notes;
  collected counts{};

 private:
  void keep_counts(const tare_record &record) {
    const auto &values = reinterpret_cast<const tare_counts &>(record);
    const Kept &mark = records.back();
    EXPECT_TRUE((mark.type == TARE_RECORD_END || mark.type == TARE_RECORD_PAUSE) &&
                mark.time == record.time && mark.pid == record.pid && mark.tid == record.tid);
    counted[mark.id].assign(values.values, values.values + values.count);
  }

  lone_collector *collector_;
};

}  // namespace support

#endif
