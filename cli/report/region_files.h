// Finds and reads the files that libtare's regions write.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "report/record.h"

namespace tare::cli::report {

// TARE_OUTPUT, or else the library's default.
std::string default_folder();

class RegionFile {
 public:
  // Throws an Error that gives the cause.
  explicit RegionFile(std::string path);

  Process process() const;
  // It lasts as long as this object.
  Record record() const;

 private:
  int64_t longest_thread_ns() const;

  std::string path_;
  std::unique_ptr<tare_region_file, decltype(&tare_region_file_close)> file_{
      nullptr, tare_region_file_close};
};

struct Inventory {
  std::vector<Process> processes;
  std::vector<SkippedFile> skipped;
};

// `given` is a folder or one file. Throws an Error if it cannot be listed.
Inventory take_inventory(const std::string &given);

// Does for a run that is not reported now what a report would; see code_names.h.
void keep_code_names(const std::string &folder, const std::string &run);

}  // namespace tare::cli::report
