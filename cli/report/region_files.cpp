#include "report/region_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <tare/recording.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <limits>
#include <map>
#include <tuple>

#include "report/code_names.h"
#include "report/papi_files.h"
#include "support/counter_set.h"
#include "support/descriptor.h"
#include "support/text.h"

namespace tare::cli::report {
namespace {

constexpr int64_t end_of_time = std::numeric_limits<int64_t>::max();

int64_t later_by(int64_t time, int64_t span) {
  return __builtin_add_overflow(time, span, &time) ? end_of_time : time;
}

// The command is compared because process ids are used again.
bool runs_on_this_host(const Process &process) {
  utsname system{};
  if (uname(&system) < 0 || process.host != system.nodename) return false;
  const Descriptor file(open(fmt::format("/proc/{}/cmdline", process.pid).c_str(), O_RDONLY));
  std::string command(process.command.size(), '\0');
  if (!file || command.empty() || read(file.get(), command.data(), command.size()) <= 0) {
    return false;
  }
  std::replace(command.begin(), command.end(), '\0', ' ');
  return command == process.command;
}

// The part that a region file's name surely begins with, as other characters are replaced there.
std::string start_of_host_name() {
  utsname system{};
  uname(&system);
  const std::string_view host = system.nodename;
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) || letter == '-'; };
  return {host.begin(), std::find_if_not(host.begin(), host.end(), is_plain)};
}

bool has_suffix(std::string_view name, std::string_view suffix) {
  return name.size() > suffix.size() && name.substr(name.size() - suffix.size()) == suffix;
}

bool has_region_suffix(std::string_view name) {
  return has_suffix(name, TARE_REGION_FILE_SUFFIX);
}

// Hidden files are left out: file managers and NFS scatter them.
std::vector<std::string> files_in(const std::string &folder) {
  DIR *listing = opendir(folder.c_str());
  if (!listing) throw os_error(fmt::format("cannot read \"{}\"", folder));
  const std::string prefix = folder.back() == '/' ? folder : folder + '/';
  std::vector<std::string> files;
  while (const dirent *entry = readdir(listing)) {
    if (entry->d_name[0] != '.') files.push_back(prefix + entry->d_name);
  }
  closedir(listing);
  std::sort(files.begin(), files.end());
  return files;
}

bool is_directory(const std::string &path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

// Where the drop-in libpapi keeps the region files of processes that have not exited normally.
std::string pending_folder(const std::string &location) {
  const std::unique_ptr<char, decltype(&free)> real(realpath(location.c_str(), nullptr), free);
  const std::string typed = location.substr(0, location.find_last_not_of('/') + 1);
  const std::string pending = typed + TARE_REGION_FILE_SUFFIX;
  return is_directory(pending) || !real ? pending
                                        : real.get() + std::string(TARE_REGION_FILE_SUFFIX);
}

// PAPI_OUTPUT_DIRECTORY and `tare run --papi -o` name the folder above the one with the files.
std::string folder_of_files(const std::string &location) {
  if (!is_directory(location)) return location;
  const std::string inner = location + (location.back() == '/' ? "" : "/") + "papi_hl_output";
  if (!is_directory(inner) && !is_directory(pending_folder(inner))) return location;
  const std::vector<std::string> files = files_in(location);
  const bool has_own = std::any_of(files.begin(), files.end(), [](const std::string &file) {
    return !is_directory(file) && (has_region_suffix(file) || is_papi_file(file));
  });
  return has_own ? location : inner;
}

}  // namespace

std::string default_folder() {
  const char *folder = std::getenv("TARE_OUTPUT");
  return folder && *folder ? folder : "tare-output";
}

RegionFile::RegionFile(std::string path) : path_(std::move(path)) {
  // Opening a named pipe would wait for ever.
  struct stat status {};
  if (stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw Error("it is not a regular file.");
  }
  tare_region_file *opened = nullptr;
  check(tare_region_file_open(&opened, path_.c_str()));
  file_.reset(opened);
}

Process RegionFile::process() const {
  const tare_region_process &facts = *tare_region_file_process(file_.get());
  Process process{path_,        facts.host,       facts.command,  facts.run,
                  facts.family, facts.started_ns, facts.ended_ns, facts.pid,
                  facts.rank,   Ending::exited};
  process.boot = facts.boot;
  process.cpu = facts.cpu;
  process.since_boot_ns = facts.since_boot_ns;
  process.launch = facts.launch;
  process.job_size = facts.job_size;
  process.run_may_repeat = facts.run_may_repeat != 0;
  if (facts.ended_ns != 0) return process;
  const bool running = runs_on_this_host(process);
  process.ending = running ? Ending::running : Ending::unknown;
  process.last_seen_ns = running ? end_of_time : later_by(facts.started_ns, longest_thread_ns());
  return process;
}

int64_t RegionFile::longest_thread_ns() const {
  std::map<size_t, int64_t> totals;
  int64_t longest = 0;
  for (size_t i = 0; const tare_region_path *path = tare_region_file_path(file_.get(), i); i++) {
    const tare_region_value *elapsed = tare_region_file_value(file_.get(), i, 0);
    if (path->parent >= 0 || !elapsed || elapsed->status == TARE_NOT_COUNTED) continue;
    int64_t &total = totals[path->thread];
    total = later_by(total, elapsed->raw);
    longest = std::max(longest, total);
  }
  return longest;
}

Record RegionFile::record() const {
  const tare_region_file *file = file_.get();
  const tare_region_process &facts = *tare_region_file_process(file);
  Record record;
  record.process = process();
  record.unsaved = facts.unsaved;
  for (size_t i = 0; i < facts.thread_count; i++) {
    ThreadRecord thread{*tare_region_file_thread(file, i), {}};
    for (size_t column = 0; column < thread.facts.column_count; column++) {
      thread.columns.push_back(*tare_region_file_column(file, i, column));
    }
    record.threads.push_back(std::move(thread));
  }
  record.paths.reserve(facts.path_count);
  for (size_t i = 0; i < facts.path_count; i++) {
    const tare_region_path &path = *tare_region_file_path(file, i);
    record.paths.push_back({path, record.values.size()});
    for (size_t column = 0; column < record.threads.at(path.thread).columns.size(); column++) {
      record.values.push_back(tare_region_file_value(file, i, column));
    }
  }
  for (size_t i = 0; i < facts.mistake_count; i++) {
    record.mistakes.push_back(*tare_region_file_mistake(file, i));
  }
  std::vector<const char **> names;
  names.reserve(record.paths.size() + record.mistakes.size());
  for (PathRecord &path : record.paths) names.push_back(&path.facts.name);
  for (tare_region_mistake &mistake : record.mistakes) names.push_back(&mistake.name);
  name_code(path_, names);
  return record;
}

Inventory take_inventory(const std::string &given) {
  const std::string location = folder_of_files(given);
  const std::string pending = pending_folder(location);
  const bool has_pending = is_directory(pending);
  if (!has_pending && access(location.c_str(), F_OK) < 0) {
    const Error error = os_error(fmt::format("cannot read \"{}\"", location));
    throw Error(std::string(error.what()) +
                "\nName the folder that `tare run`, or a program with regions, wrote to.");
  }
  const bool is_folder = has_pending || is_directory(location);
  std::vector<std::string> files;
  if (!is_folder) files.push_back(location);
  for (const std::string &folder : {location, pending}) {
    if (!is_directory(folder)) continue;
    for (std::string &file : files_in(folder)) files.push_back(std::move(file));
  }

  Inventory inventory;
  std::map<std::tuple<std::string, int32_t, int64_t>, std::string> seen;
  for (const std::string &file : files) {
    if (is_folder && has_suffix(file, kept_names_suffix)) continue;
    if (is_folder && !has_region_suffix(file) && !is_papi_file(file)) {
      inventory.skipped.push_back({file, "it is not a region file.", true});
      continue;
    }
    try {
      Process process = is_papi_file(file) ? papi_process(file) : RegionFile(file).process();
      const auto [first, is_new] =
          seen.try_emplace({process.host, process.pid, process.started_ns}, file);
      if (!is_new && process.described) {
        throw Error(fmt::format("it is a copy of \"{}\".", first->second));
      }
      inventory.processes.push_back(std::move(process));
    } catch (const Error &error) {
      inventory.skipped.push_back({file, error.what(), false});
    }
  }
  return inventory;
}

void keep_code_names(const std::string &folder, const std::string &run) {
  // If each rank has its own `tare run`, they must not all read the whole job's files.
  const std::string start = '/' + (tare_launcher_rank(nullptr) < 0 ? "" : start_of_host_name());
  for (const std::string &file : files_in(folder)) {
    if (!has_region_suffix(file) || file.compare(file.rfind('/'), start.size(), start) != 0)
      continue;
    try {
      const RegionFile opened(file);
      if (opened.process().run == run) opened.record();
    } catch (const Error &) {
      continue;  // a report names what is wrong with it
    }
  }
}

}  // namespace tare::cli::report
