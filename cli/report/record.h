// What one process recorded, whichever kind of file it came from. Readers fill these in, and
// nothing past them knows about files.
#pragma once

#include <tare/region_file.h>

#include <cstdint>
#include <string>
#include <vector>

namespace tare::cli::report {

// A process cannot note an exec, an _exit or a fatal signal, so these look alike.
enum class Ending : uint8_t { exited, running, unknown };

struct Process {
  std::string file;
  std::string host;
  std::string command;
  std::string run;  // empty if it had none
  uint64_t family = 0;
  int64_t started_ns = 0;
  int64_t last_seen_ns = 0;  // when it exited; else the latest that it is known to have lived
  int32_t pid = 0;
  int32_t rank = -1;
  Ending ending = Ending::exited;
  bool described = true;  // false for PAPI's own files, whose rank may be a random number
  std::string boot = {};  // empty in files that do not say
  int64_t since_boot_ns = 0;
  uint64_t launch = 0;
  int32_t job_size = 0;
  bool run_may_repeat = false;
  int64_t order_ns = 0;  // started_ns without the steps of the wall clock; see sort_into_runs()
  std::string cpu = {};  // empty in files that do not say
  bool has_only_totals = false;  // as in the files of PAPI 6
};

struct ThreadRecord {
  tare_region_thread facts;
  std::vector<tare_region_column> columns;
};

// The strings and values that these point to belong to the reader.
struct PathRecord {
  tare_region_path facts;
  size_t first_value;  // in Record::values, followed by one for each further column
};

struct Record {
  Process process;
  uint64_t unsaved = 0;
  std::vector<ThreadRecord> threads;
  std::vector<PathRecord> paths;  // a parent comes before its children
  std::vector<const tare_region_value *> values;
  std::vector<tare_region_mistake> mistakes;
};

struct SkippedFile {
  std::string file;
  std::string cause;
  bool foreign;  // it does not even have a region file's name
};

}  // namespace tare::cli::report
