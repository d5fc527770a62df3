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
  explicit Writer(const Request &request);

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
  Descriptor file_;
  bool has_written_ = false;
  bool has_failed_ = false;
  std::vector<Cause> causes_;
  std::vector<std::string> notes_;
};

}  // namespace tare::cli::totals
