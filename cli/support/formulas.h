// The library's metrics, as formulas of counts that were taken earlier.
#pragma once

#include <tare/events.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tare::cli {

// The queries' sizes are filled in here.
class Formula {
 public:
  // `wanted` is a metric or "name = formula".
  static Formula of(const std::string &wanted, const std::vector<std::string> &counted,
                    tare_query query);
  // Every ratio and rate that the counts suffice for.
  static std::vector<Formula> all(const std::vector<std::string> &counted, tare_query query);

  const tare_metric *operator->() const { return tare_metrics_entry(metrics_.get(), index_); }
  // Places in `counted`.
  std::vector<size_t> operands() const;
  // NaN if there is no value.
  double evaluate(const std::vector<double> &counts, double elapsed_ns) const;

 private:
  Formula(std::shared_ptr<tare_metrics> metrics, int index)
      : metrics_(std::move(metrics)), index_(index) {}

  static std::vector<Formula> open(const char *wanted, const std::vector<std::string> &counted,
                                   tare_query query);

  std::shared_ptr<tare_metrics> metrics_;
  int index_;
};

// The name in "name = formula", or else all of the text.
std::string_view formula_label(std::string_view text);

// The metrics that the lists of -M stand for, each once. An item is a group, a metric, one of
// `also_known` or a formula. Throws an Error for anything else.
std::vector<std::string> metrics_in(const std::vector<std::string> &lists, tare_query query,
                                    const std::vector<std::string> &also_known = {});

}  // namespace tare::cli
