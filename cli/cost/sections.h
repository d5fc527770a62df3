// The parts of the text report.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "cost/study.h"
#include "support/table.h"

namespace tare::cli::cost {

// Wrapped lines beside a label.
std::string labelled(std::string_view label, std::string_view lines);
std::string heading_for(const std::string &title, const Subject &subject);
// The first `labels` columns are aligned left, and the others right.
Table figures_table(size_t labels, const Names &titles);

// Each reason is given once, at the report's end.
class MissingReasons {
 public:
  // Returns the word that stands in the table.
  std::string note(const std::string &reason) {
    if (seen_.insert(reason).second) text_ += labelled("missing", reason);
    return "missing";
  }
  const std::string &text() const { return text_; }

 private:
  std::set<std::string> seen_;
  std::string text_;
};

std::string calls_section(const Study &study, MissingReasons &missing);
std::string outliers_section(const Outliers &found, MissingReasons &missing);
std::string workload_section(const WorkloadCost &cost, MissingReasons &missing);
std::string switches_section(const std::vector<SwitchCost> &costs, MissingReasons &missing);

}  // namespace tare::cli::cost
