#include "report/papi_calls.h"

#include <fmt/format.h>
#include <tare/region.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <unordered_map>

#include "report/json_objects.h"
#include "support/errors.h"

namespace tare::cli::report {

const tare_region_value value_not_counted{
    TARE_MISSING,     TARE_MISSING,    TARE_MISSING, TARE_MISSING, TARE_MISSING, TARE_MISSING, 0, 0,
    TARE_NOT_COUNTED, TARE_NOT_COUNTED};

namespace {

// The path of each call so far, in four bytes a call.
class PathsOfCalls {
 public:
  static constexpr int64_t unknown = -2;

  void set(int64_t call, size_t path) {
    pages_[call / page_size][static_cast<size_t>(call % page_size)] =
        static_cast<int32_t>(static_cast<int64_t>(path) - unknown);
  }

  // The call -1 stands for the top, as does the path -1.
  int64_t get(int64_t call) const {
    if (call < 0) return -1;
    const auto page = pages_.find(call / page_size);
    return unknown +
           (page == pages_.end() ? 0 : page->second[static_cast<size_t>(call % page_size)]);
  }

 private:
  static constexpr int64_t page_size = 64;
  std::unordered_map<int64_t, std::array<int32_t, page_size>> pages_;
};

class CallAdder {
 public:
  explicit CallAdder(OwnedRecord &into) : into_(into), record_(into.record) {
    add_column("real_time_nsec", "elapsed", "ns", "");
  }

  // A pass of its own, as the events may come after the calls. Returns whether to read on.
  bool take_event(const std::vector<JsonObject> &open) {
    if (open.size() < 2 || open[1].key != "event_definitions") return true;
    if (open.size() == 3) add_event(open.back());
    return open.size() > 2;
  }

  // The depths are those of threads/N/regions/N/EVENT.
  void take(std::vector<JsonObject> &open) {
    const JsonObject &object = open.back();
    if (open.size() == 1) return finish(object);
    if (open[1].key != "threads") return;
    if (open.size() == 3) end_thread(object);
    if (open.size() == 5) take_call(object);
    if (open.size() == 6) open[4].members.emplace_back(object.key, total_of(object));
  }

 private:
  struct Call {
    int64_t id;
    std::string name;
    std::vector<int64_t> counts;  // by column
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
    columns_.push_back({into_.keep(name), unit, cause, 1, NAN, NAN, TARE_PATH_NONE, 0});
  }

  void add_event(const JsonObject &event) {
    if (keys_.size() > TARE_MAX_EVENTS) refuse_layout();
    const bool is_level = event.text("type") == "instant";
    add_column(event.key, event.key, event.key == "perf::TASK-CLOCK" ? "ns" : "",
               is_level ? "PAPI recorded it as a level, and levels do not add up" : "");
    const std::string *component = event.find("component");
    for (const char *shared : {"perf_event_uncore", "rapl", "powercap"}) {
      if (component && *component == shared) columns_.back().flags = TARE_COLUMN_MACHINE_WIDE;
    }
  }

  static int64_t number_of(const JsonObject &object) {
    const char *end = object.key.data() + object.key.size();
    int64_t number = -1;
    if (std::from_chars(object.key.data(), end, number).ptr != end || number < 0) refuse_layout();
    return number;
  }

  // A tool that sorts keys puts call 10 before its parent, call 9.
  void take_call(const JsonObject &entry) {
    Call call{number_of(entry), entry.text("name"), {}};
    for (size_t column = 0; column < keys_.size(); column++) {
      call.counts.push_back(*columns_[column].cause ? 0 : entry.integer(keys_[column]));
    }
    const int64_t parent = entry.integer("parent_region_id");
    waiting_.emplace(parent, std::move(call));
    if (paths_of_calls_.get(parent) == PathsOfCalls::unknown) return;
    for (std::vector<int64_t> placed{parent}; !placed.empty();) {
      const int64_t outer = placed.back();
      placed.pop_back();
      while (const auto inner = waiting_.extract(outer)) {
        add_call(inner.mapped(), paths_of_calls_.get(outer));
        placed.push_back(inner.mapped().id);
      }
    }
  }

  size_t path_for(const std::string &name, int64_t parent) {
    const auto [known, is_new] = paths_.try_emplace({parent, name}, record_.paths.size());
    if (is_new) {
      if (record_.paths.size() == TARE_MAX_REGION_PATHS) {
        throw Error(fmt::format("it has more than {} call paths.", TARE_MAX_REGION_PATHS));
      }
      tare_region_path facts{};
      facts.name = into_.keep(name);
      facts.thread = record_.threads.size();
      facts.parent = parent;
      record_.paths.push_back({facts, into_.values.size()});
      for (const tare_region_column &column : columns_) {
        const tare_region_value empty{0, 0, 0, 0, INT64_MAX, 0, 0, 1, TARE_EXACT, TARE_EXACT};
        record_.values.push_back(
            &into_.values.emplace_back(*column.cause ? value_not_counted : empty));
      }
    }
    return known->second;
  }

  // A negative count comes from a faulty read by PAPI, and makes the sum unusable.
  void add_call(const Call &call, int64_t parent) {
    const size_t index = path_for(call.name, parent);
    paths_of_calls_.set(call.id, index);
    PathRecord &path = record_.paths[index];
    path.facts.calls++;
    for (size_t column = 0; column < keys_.size(); column++) {
      tare_region_value &value = into_.values[path.first_value + column];
      if (value.status == TARE_NOT_COUNTED) continue;
      const int64_t count = call.counts[column];
      value.minimum = std::min(value.minimum, count);
      value.maximum = std::max(value.maximum, count);
      if (count < 0 || __builtin_add_overflow(value.raw, count, &value.raw)) {
        value = value_not_counted;
      }
    }
  }

  void end_thread(const JsonObject &thread) {
    if (!waiting_.empty()) {
      throw Error(
          fmt::format("it is damaged: region {} has no parent.", waiting_.begin()->second.id));
    }
    const auto id = static_cast<int32_t>(number_of(thread));
    record_.threads.push_back({{id, 0, 0, 0, 0, columns_.size(), 0}, columns_});
    paths_.clear();
    paths_of_calls_ = {};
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
  PathsOfCalls paths_of_calls_;
  std::multimap<int64_t, Call> waiting_;  // by the parent that has not come yet
};

}  // namespace

void add_up_papi_calls(const std::string &path, OwnedRecord &into) {
  CallAdder adder(into);
  read_objects(path, [&adder](std::vector<JsonObject> &open) { return adder.take_event(open); });
  read_objects(path, [&adder](std::vector<JsonObject> &open) {
    adder.take(open);
    return true;
  });
  if (into.record.threads.empty()) throw Error("it holds no regions of PAPI's.");
}

}  // namespace tare::cli::report
