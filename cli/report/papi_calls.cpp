#include "report/papi_calls.h"

#include <fmt/core.h>
#include <tare/region.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "report/json_objects.h"
#include "support/errors.h"

namespace tare::cli::report {

const tare_region_value value_not_counted{
    TARE_MISSING,     TARE_MISSING,    TARE_MISSING, TARE_MISSING, TARE_MISSING, TARE_MISSING, 0, 0,
    TARE_NOT_COUNTED, TARE_NOT_COUNTED};

namespace {

class CallAdder {
 public:
  explicit CallAdder(OwnedRecord &into) : into_(into), record_(into.record) {
    add_column("real_time_nsec", "elapsed", "ns", "");
  }

  // The depths are those of threads/N/regions/N/EVENT.
  void take(std::vector<JsonObject> &open) {
    const JsonObject &object = open.back();
    if (open.size() == 1) return finish(object);
    if (open[1].key == "event_definitions" && open.size() == 3) return add_event(object);
    if (open[1].key != "threads") return;
    if (open.size() == 3) end_thread();
    if (open.size() == 5) add_call(object);
    if (open.size() == 6) open[4].members.emplace_back(object.key, total_of(object));
  }

 private:
  struct OpenCall {
    std::string id;
    int64_t path;
  };

  [[noreturn]] static void refuse_layout() {
    throw Error("it is not in the layout of PAPI 7's output.");
  }

  static const std::string &total_of(const JsonObject &reads) {
    if (!reads.find("region_value")) refuse_layout();
    return reads.text("region_value");
  }

  void add_column(const std::string &key, const std::string &name, const char *unit,
                  const char *cause) {
    keys_.push_back(key);
    columns_.push_back({into_.keep(name), unit, cause, 1, NAN, NAN, TARE_PATH_NONE});
  }

  void add_event(const JsonObject &event) {
    if (!record_.paths.empty() || !record_.threads.empty() || keys_.size() > TARE_MAX_EVENTS) {
      refuse_layout();
    }
    const bool is_level = event.text("type") == "instant";
    add_column(event.key, event.key, event.key == "perf::TASK-CLOCK" ? "ns" : "",
               is_level ? "PAPI recorded it as a level, and levels do not add up" : "");
  }

  // Calls come in the order of their begins, so a call's parent is still on the stack.
  size_t path_for(const JsonObject &call) {
    const std::string &parent_id = call.text("parent_region_id"), &name = call.text("name");
    while (!stack_.empty() && stack_.back().id != parent_id) stack_.pop_back();
    if (stack_.empty() && parent_id != "-1") {
      throw Error(fmt::format("it is damaged: region {} has no parent.", call.key));
    }
    const int64_t parent = stack_.empty() ? -1 : stack_.back().path;
    const auto [known, is_new] = paths_.try_emplace({parent, name}, record_.paths.size());
    if (is_new) {
      if (record_.paths.size() == TARE_MAX_REGION_PATHS) {
        throw Error(fmt::format("it has more than {} call paths.", TARE_MAX_REGION_PATHS));
      }
      record_.paths.push_back({{into_.keep(name), record_.threads.size(), parent, 0, 0, 0, 0, 0, 0},
                               into_.values.size()});
      for (const tare_region_column &column : columns_) {
        const tare_region_value empty{0, 0, 0, 0, INT64_MAX, 0, 0, 1, TARE_EXACT, TARE_EXACT};
        record_.values.push_back(
            &into_.values.emplace_back(*column.cause ? value_not_counted : empty));
      }
    }
    stack_.push_back({call.key, static_cast<int64_t>(known->second)});
    return known->second;
  }

  // A count below zero is a fault of PAPI's reads, and spoils the sum.
  void add_call(const JsonObject &call) {
    PathRecord &path = record_.paths[path_for(call)];
    path.facts.calls++;
    for (size_t column = 0; column < keys_.size(); column++) {
      tare_region_value &value = into_.values[path.first_value + column];
      if (value.status == TARE_NOT_COUNTED) continue;
      const int64_t count = call.integer(keys_[column]);
      value.minimum = std::min(value.minimum, count);
      value.maximum = std::max(value.maximum, count);
      if (count < 0 || __builtin_add_overflow(value.raw, count, &value.raw)) {
        value = value_not_counted;
      }
    }
  }

  void end_thread() {
    const auto id = static_cast<int32_t>(record_.threads.size());
    record_.threads.push_back({{id, 0, 0, 0, 0, columns_.size(), 0}, columns_});
    paths_.clear();
    stack_.clear();
  }

  // The cost of PAPI's marks is unknown, so net is raw.
  void finish(const JsonObject &top) {
    const bool threads_ended =
        record_.paths.empty() || record_.paths.back().facts.thread < record_.threads.size();
    if (!top.find("papi_version") || !threads_ended) refuse_layout();
    for (tare_region_value &value : into_.values) {
      value.net = value.net_exclusive = value.raw_exclusive = value.raw;
    }
    for (const PathRecord &path : record_.paths) {
      if (path.facts.parent < 0) continue;
      const size_t outer = record_.paths[static_cast<size_t>(path.facts.parent)].first_value;
      for (size_t column = 0; column < keys_.size(); column++) {
        exclude(into_.values[outer + column], into_.values[path.first_value + column]);
      }
    }
  }

  static void exclude(tare_region_value &outer, const tare_region_value &inner) {
    if (inner.status == TARE_NOT_COUNTED) outer.exclusive_status = TARE_NOT_COUNTED;
    outer.net_exclusive = outer.raw_exclusive =
        outer.exclusive_status == TARE_NOT_COUNTED
            ? TARE_MISSING
            : std::max<int64_t>(outer.raw_exclusive - inner.raw, 0);
  }

  OwnedRecord &into_;
  Record &record_;
  std::vector<std::string> keys_;  // by column
  std::vector<tare_region_column> columns_;
  std::map<std::pair<int64_t, std::string>, size_t> paths_;  // of this thread, by parent and name
  std::vector<OpenCall> stack_;
};

}  // namespace

void add_up_papi_calls(const std::string &path, OwnedRecord &into) {
  CallAdder adder(into);
  read_objects(path, [&adder](std::vector<JsonObject> &open) {
    adder.take(open);
    return true;
  });
  if (into.record.threads.empty()) throw Error("it holds no regions of PAPI's.");
}

}  // namespace tare::cli::report
