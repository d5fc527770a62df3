#include "report/papi_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <optional>

#include "report/json_objects.h"
#include "report/papi_calls.h"
#include "report/papi_totals.h"
#include "support/errors.h"

namespace tare::cli::report {
namespace {

// PAPI says nothing of the process, and keeps one run in a folder.
constexpr std::string_view papis_own_run = "papi";

// What follows "rank_" in a file's name, less ".json"; or nothing, if PAPI gives no such name.
// PAPI 6 writes no suffix, and random letters for a process that has no rank.
std::optional<std::string_view> rank_in_name(std::string_view path) {
  constexpr std::string_view stem = "rank_", suffix = ".json";
  std::string_view name = path.substr(path.rfind('/') + 1);
  if (name.substr(0, stem.size()) != stem) return std::nullopt;
  name.remove_prefix(stem.size());
  if (name.size() >= suffix.size() && name.substr(name.size() - suffix.size()) == suffix) {
    return name.substr(0, name.size() - suffix.size());
  }
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0; };
  if (name.size() < 4 || !std::all_of(name.begin(), name.end(), is_plain)) return std::nullopt;
  return name;
}

Process guess_process(const std::string &path, const struct stat &status) {
  Process process;
  process.file = path;
  process.host = "an unnamed host";
  process.command = "a program that ran on PAPI";
  process.run = papis_own_run;
  process.started_ns = process.last_seen_ns = status.st_mtim.tv_sec * int64_t{1'000'000'000};
  process.described = false;
  const std::string rank(rank_in_name(path).value_or(""));
  const char *end = rank.data() + rank.size();
  if (std::from_chars(rank.data(), end, process.rank).ptr != end) process.rank = -1;
  return process;
}

Process described_process(const std::string &path, const JsonObject &facts) {
  if (facts.integer("version") != 1) throw Error("it is of a later format. Use a newer tare.");
  Process process{path,
                  facts.text("host"),
                  facts.text("command"),
                  facts.text("run"),
                  static_cast<uint64_t>(facts.integer("family")),
                  facts.integer("started_ns"),
                  facts.integer("ended_ns"),
                  static_cast<int32_t>(facts.integer("pid")),
                  static_cast<int32_t>(facts.integer("rank"))};
  if (!facts.find("boot")) return process;
  process.boot = facts.text("boot");
  process.since_boot_ns = facts.integer("since_boot_ns");
  process.launch = static_cast<uint64_t>(facts.integer("launch"));
  process.job_size = static_cast<int32_t>(facts.integer("job_size"));
  process.run_may_repeat = facts.integer("run_may_repeat") != 0;
  return process;
}

// The "tare" member mirrors <tare/region_file.h>.
class ExtensionReader {
 public:
  explicit ExtensionReader(OwnedRecord &into) : into_(into), record_(into.record) {}

  void take(const std::vector<JsonObject> &open) {
    if (open.size() < 3 || open[1].key != "tare") return;
    const std::string &list = open[2].key;
    const bool inner = open.size() > 4;
    if (list == "process") record_.unsaved = count(open.back(), "unsaved");
    if (list == "threads") inner ? add_column(open.back()) : add_thread(open.back());
    if (list == "paths") inner ? add_value(open.back()) : add_path(open.back());
    if (list == "mistakes") add_mistake(open.back());
  }

  // The lists may have come in any order, so only now can they be held against each other.
  void finish() {
    const std::vector<const tare_region_value *> given = std::exchange(record_.values, {});
    for (size_t i = 0; i < record_.paths.size(); i++) {
      PathRecord &path = record_.paths[i];
      require_place(path.facts.thread, path.facts.parent, i);
      const size_t end =
          i + 1 < record_.paths.size() ? record_.paths[i + 1].first_value : first_value_;
      const size_t columns = record_.threads[path.facts.thread].columns.size();
      const size_t first = std::exchange(path.first_value, record_.values.size());
      require(end > first && end - first <= columns);
      // The columns that have no values are those of names that were refused.
      for (size_t at = first; at < first + columns; at++) {
        record_.values.push_back(at < end ? given[at] : &value_not_counted);
      }
    }
    for (const tare_region_mistake &mistake : record_.mistakes) {
      require_place(mistake.thread, mistake.inside, record_.paths.size());
    }
  }

 private:
  static void require(bool holds) {
    if (!holds) throw Error("it is damaged: its entries do not fit together.");
  }

  static uint64_t count(const JsonObject &object, std::string_view name) {
    const int64_t number = object.integer(name);
    require(number >= 0);
    return static_cast<uint64_t>(number);
  }

  static int32_t status(const JsonObject &value, std::string_view name) {
    require(count(value, name) <= TARE_NOT_COUNTED);
    return static_cast<int32_t>(count(value, name));
  }

  // `path` is -1, or one of the thread's among the first `paths`.
  void require_place(size_t thread, int64_t path, size_t paths) const {
    const auto index = static_cast<size_t>(path);
    require(thread < record_.threads.size() &&
            (path == -1 || (index < paths && record_.paths[index].facts.thread == thread)));
  }

  static uint64_t other_threads(const JsonObject &object) {
    return object.find("other_threads") ? count(object, "other_threads") : 0;
  }

  void add_column(const JsonObject &column) {
    columns_.push_back({into_.keep(column.text("name")), into_.keep(column.text("unit")),
                        into_.keep(column.text("cause")), column.real("scale"),
                        column.real("own_cost"), column.real("pair_cost"), TARE_PATH_NONE,
                        column.find("flags") ? count(column, "flags") : 0});
  }

  void add_thread(const JsonObject &thread) {
    require(!columns_.empty());
    const tare_region_thread facts{static_cast<int32_t>(thread.integer("id")),
                                   thread.integer("ended") != 0,
                                   count(thread, "too_deep"),
                                   count(thread, "too_long"),
                                   count(thread, "too_many"),
                                   columns_.size(),
                                   other_threads(thread)};
    record_.threads.push_back({facts, std::exchange(columns_, {})});
  }

  void add_value(const JsonObject &value) {
    record_.values.push_back(&into_.values.emplace_back(tare_region_value{
        value.integer("raw"), value.integer("raw_exclusive"), value.integer("net"),
        value.integer("net_exclusive"), value.integer("minimum"), value.integer("maximum"),
        value.real("noise"), value.real("coverage"), status(value, "status"),
        status(value, "exclusive_status")}));
  }

  void add_path(const JsonObject &path) {
    const tare_region_path facts{into_.keep(path.text("name")),
                                 count(path, "thread"),
                                 path.integer("parent"),
                                 count(path, "calls"),
                                 count(path, "abandoned"),
                                 path.integer("open") != 0,
                                 0,
                                 path.integer("inherited") != 0,
                                 other_threads(path),
                                 0,
                                 0,
                                 0,
                                 0};
    record_.paths.push_back({facts, std::exchange(first_value_, record_.values.size())});
  }

  void add_mistake(const JsonObject &mistake) {
    record_.mistakes.push_back({into_.keep(mistake.text("name")), count(mistake, "thread"),
                                mistake.integer("inside"), count(mistake, "count")});
  }

  OwnedRecord &into_;
  Record &record_;
  std::vector<tare_region_column> columns_;
  size_t first_value_ = 0;
};

}  // namespace

bool is_papi_file(const std::string &path) {
  return rank_in_name(path).has_value();
}

Process papi_process(const std::string &path) {
  struct stat status {};
  if (stat(path.c_str(), &status) < 0) throw os_error("it cannot be read");
  if (!S_ISREG(status.st_mode)) throw Error("it is not a regular file.");
  if (is_papi_6_layout(path)) {
    Process process = guess_process(path, status);
    process.has_only_totals = true;
    return process;
  }
  std::optional<Process> described;
  read_objects(path, [&](const std::vector<JsonObject> &open) {
    if (open.size() == 3 && open[1].key == "tare" && open[2].key == "process") {
      described = described_process(path, open[2]);
      return false;
    }
    if (open.size() == 1 && !open[0].find("papi_version")) {
      throw Error("it is not in the layout of PAPI's output.");
    }
    // Only the drop-in counts a region's calls, so PAPI's long files are not read to the end.
    return open.size() != 5 || open[1].key != "threads" || open[4].find("region_count");
  });
  return described ? *described : guess_process(path, status);
}

void read_papi_file(const Process &process, OwnedRecord &into) {
  into.record.process = process;
  if (!process.described) {
    return (process.has_only_totals ? read_papi_totals : add_up_papi_calls)(process.file, into);
  }
  ExtensionReader reader(into);
  read_objects(process.file, [&reader](const std::vector<JsonObject> &open) {
    reader.take(open);
    return true;
  });
  reader.finish();
}

}  // namespace tare::cli::report
