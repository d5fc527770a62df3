#include "report/papi_totals.h"

#include <fmt/format.h>
#include <tare/region.h>

#include <charconv>
#include <cmath>

#include "report/json_objects.h"
#include "report/papi_calls.h"
#include "support/errors.h"

namespace tare::cli::report {
namespace {

constexpr std::string_view clock_rate_key = "cpu in mhz";

class TotalsReader {
 public:
  explicit TotalsReader(OwnedRecord &into) : into_(into), record_(into.record) {}

  // The depths are those of threads/[]/regions/[]/NAME/EVENT.
  void take(std::vector<JsonObject> &open) {
    const JsonObject &object = open.back();
    if (open.size() == 1 || open[1].key != "threads") return;
    if (open.size() == 3) end_thread(object);
    if (open.size() == 6) add_region(object, open[0].integer(clock_rate_key));
    if (open.size() == 7) open[5].members.emplace_back(object.key, object.text("total"));
  }

 private:
  [[noreturn]] static void refuse_layout() {
    throw Error("it is not in the layout of PAPI 6's output.");
  }

  static bool begins(std::string_view text, std::string_view start) {
    return text.substr(0, start.size()) == start;
  }

  // "cycles" is a clock. Under that name, metrics would take it for the core's cycles.
  void add_columns(const JsonObject &region) {
    if (region.members.size() > TARE_MAX_EVENTS) refuse_layout();
    add_column("elapsed", "ns");
    add_column("clock ticks", "");
    for (const auto &[name, count] : region.members) {
      if (name == "region_count" || name == "cycles") continue;
      events_.push_back(name);
      add_column(name, name == "perf::TASK-CLOCK" ? "ns" : "");
    }
  }

  void add_column(const std::string &name, const char *unit) {
    const bool is_shared = begins(name, "rapl:") || begins(name, "powercap:") ||
                           begins(name, "perf_event_uncore:") ||
                           name.substr(0, name.find("::")).find("_unc") != std::string::npos;
    columns_.push_back({into_.keep(name), unit, "", 1, NAN, NAN, TARE_PATH_NONE,
                        is_shared ? uint64_t{TARE_COLUMN_MACHINE_WIDE} : 0});
  }

  // Nothing says which regions were inside which, or what one of several calls took.
  void add_value(int64_t total, int64_t calls, int32_t status) {
    tare_region_value &value = into_.values.emplace_back(value_not_counted);
    record_.values.push_back(&value);
    if (total < 0) return;
    value.raw = value.net = total;
    if (calls == 1) value.minimum = value.maximum = total;
    value.coverage = 1;
    value.status = status;
  }

  // The rate is the CPU's highest, at which the clock need not tick.
  static int64_t nanoseconds(int64_t ticks, int64_t mhz) {
    if (ticks < 0 || mhz <= 0) return -1;
    const double ns = static_cast<double>(ticks) * 1e3 / static_cast<double>(mhz);
    return ns < 0x1p63 ? std::llround(ns) : -1;
  }

  void add_region(const JsonObject &region, int64_t mhz) {
    if (columns_.empty()) add_columns(region);
    const int64_t calls = region.integer("region_count"), ticks = region.integer("cycles");
    if (calls < 0) refuse_layout();
    if (record_.paths.size() - first_path_ == TARE_MAX_REGION_PATHS) {
      throw Error(fmt::format("a thread has more than {} regions.", TARE_MAX_REGION_PATHS));
    }
    tare_region_path facts{};
    facts.name = into_.keep(region.key);
    facts.thread = record_.threads.size();
    facts.parent = -1;
    facts.calls = static_cast<uint64_t>(calls);
    record_.paths.push_back({facts, record_.values.size()});
    add_value(nanoseconds(ticks, mhz), calls, TARE_ESTIMATED);
    add_value(ticks, calls, TARE_EXACT);
    for (const std::string &event : events_) add_value(region.integer(event), calls, TARE_EXACT);
  }

  // The id is whatever the program's own function gave, which may be an address.
  void end_thread(const JsonObject &thread) {
    if (first_path_ == record_.paths.size()) return;
    if (record_.paths.size() == first_path_ + 1) make_exclusive(record_.paths.back());
    const std::string &id = thread.text("id");
    tare_region_thread facts{};
    facts.id = static_cast<int32_t>(record_.threads.size());
    std::from_chars(id.data(), id.data() + id.size(), facts.id);
    facts.column_count = columns_.size();
    record_.threads.push_back({facts, columns_});
    first_path_ = record_.paths.size();
  }

  void make_exclusive(const PathRecord &only) {
    for (size_t column = 0; column < columns_.size(); column++) {
      tare_region_value &value = into_.values[only.first_value + column];
      value.raw_exclusive = value.net_exclusive = value.raw;
      value.exclusive_status = value.status;
    }
  }

  OwnedRecord &into_;
  Record &record_;
  std::vector<std::string> events_;
  std::vector<tare_region_column> columns_;
  size_t first_path_ = 0;  // of this thread
};

}  // namespace

bool is_papi_6_layout(const std::string &path) {
  bool found = false;
  read_objects(path, [&found](const std::vector<JsonObject> &open) {
    found = open[0].find(clock_rate_key) != nullptr;
    return false;
  });
  return found;
}

void read_papi_totals(const std::string &path, OwnedRecord &into) {
  TotalsReader reader(into);
  read_objects(path, [&reader](std::vector<JsonObject> &open) {
    reader.take(open);
    return true;
  });
  const Record &record = into.record;
  if (record.paths.empty() || record.paths.back().facts.thread >= record.threads.size()) {
    throw Error("it holds no regions of PAPI's.");
  }
}

}  // namespace tare::cli::report
