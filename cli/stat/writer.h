#pragma once

#include <string>
#include <vector>

#include "stat/report.h"
#include "stat/request.h"
#include "support/descriptor.h"

namespace tare::cli::totals {

// Writes reports in the format and to the place that were asked for.
class Writer {
 public:
  // Throws if the file cannot be opened.
  Writer(const Request &request, const Plan &plan);

  // Writes what -v adds for a run or an interval.
  void trace(const Readings &readings);
  void write(const Report &report);
  void note(std::string sentence);
  // Writes why any count was not exact, and the notes. Returns false if the file is incomplete.
  bool finish();

 private:
  struct Cause {
    std::string verdict, text;
    std::vector<std::string> events;
  };

  void remember_cause(const Row &row);
  void put(std::string_view text);

  const Request &request_;
  const Plan &plan_;
  Descriptor file_;
  std::string file_name_;  // for messages
  bool has_written_ = false;
  bool has_failed_ = false;
  std::vector<Cause> causes_;
  std::vector<std::string> notes_;
};

}  // namespace tare::cli::totals
