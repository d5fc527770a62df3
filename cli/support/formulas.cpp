#include "support/formulas.h"

#include <fmt/format.h>
#include <strings.h>

#include <algorithm>
#include <cctype>

#include "support/catalog.h"
#include "support/counter_set.h"
#include "support/text.h"

namespace tare::cli {
namespace {

// A comma inside a formula's quotes belongs to an event's terms.
std::vector<std::string> items_of(std::string_view list) {
  std::vector<std::string> items;
  bool in_quotes = false;
  for (size_t start = 0, at = 0; at <= list.size(); at++) {
    if (at < list.size() && list[at] == '"') in_quotes = !in_quotes;
    if (at < list.size() && (list[at] != ',' || in_quotes)) continue;
    const std::string_view item = trim(list.substr(start, at - start));
    if (!item.empty()) items.emplace_back(item);
    start = at + 1;
  }
  return items;
}

std::vector<std::string> names_in(const Catalog &catalog) {
  std::vector<std::string> names;
  for (const Entry &entry : catalog.entries()) names.emplace_back(entry.name);
  return names;
}

[[noreturn]] void refuse_group(const std::string &name, const Catalog &groups, tare_query query) {
  query.kinds = TARE_KIND_GROUP | TARE_KIND_METRIC;
  throw Error(
      fmt::format("\"{}\" is not a group of metrics, or a metric.{}\nThe groups are {}.", name,
                  did_you_mean(name, names_in(Catalog::list(query))), join(names_in(groups), ", ")),
      exit_usage);
}

bool is_metric(const std::string &item, const tare_query &query) {
  return formula_label(item) != item ||
         Catalog::describe(item, query).entries().at(0).kind == TARE_KIND_METRIC;
}

}  // namespace

std::vector<Formula> Formula::open(const char *wanted, const std::vector<std::string> &counted,
                                   tare_query query) {
  query.size = sizeof query;
  std::vector<const char *> names;
  names.reserve(counted.size());
  for (const std::string &name : counted) names.push_back(name.c_str());
  tare_metrics *opened = nullptr;
  const int count = check(tare_metrics_open(&opened, wanted, names.data(), names.size(), &query));
  const std::shared_ptr<tare_metrics> metrics(opened, tare_metrics_close);
  std::vector<Formula> formulas;
  formulas.reserve(static_cast<size_t>(count));
  for (int index = 0; index < count; index++) formulas.push_back({metrics, index});
  return formulas;
}

Formula Formula::of(const std::string &wanted, const std::vector<std::string> &counted,
                    tare_query query) {
  return open(wanted.c_str(), counted, query).at(0);
}

std::vector<Formula> Formula::all(const std::vector<std::string> &counted, tare_query query) {
  return open(nullptr, counted, query);
}

std::vector<size_t> Formula::operands() const {
  return {(*this)->operands, (*this)->operands + (*this)->operand_count};
}

double Formula::evaluate(const std::vector<double> &counts, double elapsed_ns) const {
  return tare_metrics_evaluate(metrics_.get(), index_, counts.data(), elapsed_ns);
}

std::string_view formula_label(std::string_view text) {
  const std::string_view label = trim(text.substr(0, text.find('=')));
  const auto is_in_word = [](unsigned char c) { return std::isalnum(c) || c == '_'; };
  return !label.empty() && std::all_of(label.begin(), label.end(), is_in_word) ? label : text;
}

std::vector<std::string> metrics_in(const std::vector<std::string> &lists, tare_query query,
                                    const std::vector<std::string> &also_known) {
  if (lists.empty()) return {};
  query.flags |= TARE_QUERY_NO_PROBES;
  query.kinds = TARE_KIND_GROUP;
  const Catalog groups = Catalog::list(query);
  const auto members_of = [&](const std::string &item) -> std::vector<std::string> {
    for (const Entry &group : groups.entries()) {
      if (strcasecmp(group.name, item.c_str()) == 0) return items_of(group.formula);
    }
    for (const std::string &known : also_known) {
      if (strcasecmp(known.c_str(), item.c_str()) == 0) return {known};
    }
    if (!is_metric(item, query)) refuse_group(item, groups, query);
    return {item};
  };

  std::vector<std::string> metrics;
  for (const std::string &list : lists) {
    const std::vector<std::string> items = items_of(list);
    if (items.empty()) refuse_group(list, groups, query);
    for (const std::string &item : items) {
      for (std::string &member : members_of(item)) {
        if (std::count(metrics.begin(), metrics.end(), member)) continue;
        metrics.push_back(std::move(member));
      }
    }
  }
  return metrics;
}

}  // namespace tare::cli
