// What the reports in JSON share.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "profile/requests/requests.h"
#include "profile/views/mentions.h"
#include "profile/views/views.h"
#include "support/json.h"
#include "support/output.h"

namespace tare::cli::profile {

std::string compact(const Json &value);

// Writes an object a member at a time and its lists a row at a time, so that no list is held whole.
class JsonWriter {
 public:
  explicit JsonWriter(const char *format);

  void member(const char *key, const Json &value) {
    open_member(key);
    write_out(compact(value));
  }

  template <typename Row, typename Convert>
  void list(const char *key, const std::vector<Row> &rows, size_t limit, Convert convert) {
    open_member(key);
    const size_t count = std::min(limit, rows.size());
    reached_limit_ = reached_limit_ || count == limit;
    write_out("[");
    for (size_t i = 0; i < count; i++)
      print_out("{}\n    {}", i ? "," : "", compact(convert(rows[i])));
    write_out(count ? "\n  ]" : "]");
  }

  bool reached_limit() const { return reached_limit_; }

  void end_with(const std::vector<std::string> &notes) {
    list("notes", notes, SIZE_MAX, [](const std::string &note) { return Json(note); });
    write_out("\n}\n");
  }

 private:
  void open_member(const char *key) {
    print_out("{}\n  \"{}\": ", std::exchange(separator_, ","), key);
  }

  const char *separator_ = "{";
  bool reached_limit_ = false;
};

Json recording_json(const Profile &profile);

template <typename Distribution>
Json latency_json(const Distribution &requests) {
  Json latency = Json::object({{"min", requests.latency_at(0)}});
  for (const double percentile : shown_percentiles) {
    latency.set(fmt::format("p{}", percentile), requests.latency_at(percentile));
  }
  latency.set("max", requests.latency_at(100));
  return latency;
}

// Its `stack`, `woken_by` and `preempted_by`.
Json &add_wait_json(Json &object, const Profile &profile, const Wait &wait, Mentions &mentions);

}  // namespace tare::cli::profile
