#include <algorithm>
#include <cmath>

#include "report/mpi_output.h"
#include "report/notes.h"
#include "report/tree_table.h"
#include "report/view.h"
#include "report/wording.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli::report {
namespace {

using Cells = std::vector<std::string>;

std::string calls_cell(const PathSums &sums) {
  return short_count(static_cast<double>(sums.calls()));
}

// They are of the same calls as the elapsed time, and so a lower bound where that is.
std::string bytes_cell(const PathSums &sums, double divisor = 1) {
  if (!sums.bytes()) return "";
  const bool partial = sums.value(elapsed_event).inclusive.status == Status::partial;
  return (partial && divisor == 1 ? ">" : "") +
         short_count(static_cast<double>(sums.bytes()) / divisor);
}

std::string metric_text(double value, const std::string &unit) {
  const double size = std::abs(value);
  if (unit == "%") return fmt::format("{:.1f}%", value);
  if (size >= 1e4) return short_count(value);
  const bool is_small = size > 0 && size < (unit.empty() ? 0.1 : 1);
  return is_small ? fmt::format("{:.3g}", value) : fmt::format("{:.2f}", value);
}

TreeTable::Heading heading_of(const Metric &metric) {
  if (metric.unit.empty() || metric.unit == "%") return {"", metric.name};
  return {metric.name, metric.unit};
}

// Rounded down, so that it never claims 100%. Some estimates have other causes, and no cell.
std::string coverage_cell(const Value &value) {
  if (!value.inclusive.counted() || value.inclusive.status == Status::exact) return "";
  if (*value.coverage >= 1) return "";
  const double percent = std::floor(*value.coverage * 100);
  return percent < 1 ? "<1%" : fmt::format("{:.0f}%", std::min(percent, 99.0));
}

class TextReport {
 public:
  TextReport(const RegionProfile &profile, const Contents &contents, size_t limit)
      : profile_(profile),
        contents_(contents),
        paths_(profile.tree.in_order(profile.weights(), limit)) {}

  std::string event_table(size_t event);
  std::string spread_table(size_t event);
  std::string member_table(const std::vector<size_t> &events);
  std::string bytes_table() const;
  std::string mpi_table() { return report::mpi_table(profile_, signs_); }
  std::string footer() const;

 private:
  std::string nothing_to_show(size_t event) const;
  std::string metric_cell(const Metric &metric, const PathSums &sums, const PathSums &total);

  const RegionProfile &profile_;
  const Contents &contents_;
  std::vector<PathId> paths_;
  StatusSigns signs_;
};

// A sentence in place of a table of zeros, or nothing if the table is needed.
std::string TextReport::nothing_to_show(size_t event) const {
  const auto is_zero = [event](const PathSums &sums) {
    const Amount amount = sums.value(event).inclusive;
    return amount.status == Status::exact && amount.raw == 0;
  };
  if (event == elapsed_event ||
      !std::all_of(profile_.totals.begin(), profile_.totals.end(), is_zero)) {
    return "";
  }
  return '\n' + paragraph(title_of(profile_.events[event]) + ": 0 in every region.");
}

std::string TextReport::event_table(size_t event) {
  if (std::string sentence = nothing_to_show(event); !sentence.empty()) return sentence;
  const Event &facts = profile_.events[event];
  TreeTable table(title_of(facts), {{"", "calls"},
                                    {"incl.", "net"},
                                    {"incl.", "raw"},
                                    {"excl.", "net"},
                                    {"excl.", "raw"},
                                    {"", "counted"}});
  for (const PathId path : paths_) {
    const PathSums &sums = profile_.totals[path];
    const Value value = sums.value(event);
    table.add(profile_.tree, path,
              {calls_cell(sums), signs_.net(value.inclusive, facts),
               signs_.raw(value.inclusive, facts), signs_.net(value.exclusive, facts),
               signs_.raw(value.exclusive, facts), coverage_cell(value)});
  }
  return table.render();
}

std::string TextReport::spread_table(size_t event) {
  if (std::string sentence = nothing_to_show(event); !sentence.empty()) return sentence;
  const Event &facts = profile_.events[event];
  TreeTable table(title_of(facts), {{"", fmt::format("{}s", split_name(profile_.split))},
                                    {"", "min"},
                                    {"", "mean"},
                                    {"", "max"},
                                    {"imbalance", "max/mean"},
                                    {"", "max in"}});
  const auto members_cell = [all = profile_.members.size()](size_t some) {
    return some == all ? std::to_string(all) : fmt::format("{}/{}", some, all);
  };
  for (const PathId path : paths_) {
    const std::optional<Spread> spread = contents_.spreads.of(path, event);
    if (!spread) {
      table.add(profile_.tree, path,
                {members_cell(0), signs_.missing(), signs_.missing(), signs_.missing()});
      continue;
    }
    const Status status = spread->estimated ? Status::estimated : Status::exact;
    const std::optional<double> imbalance =
        spread->members > 1 ? spread->imbalance() : std::nullopt;
    table.add(
        profile_.tree, path,
        {members_cell(spread->members), signs_.net(spread->least, facts),
         signs_.with_sign(short_value(spread->mean, facts), status, spread->most.within_noise()),
         signs_.net(spread->most, facts),
         imbalance ? signs_.with_sign(fmt::format("{:.2f}", *imbalance), status) : "",
         spread->most.net > 0 ? member_name(profile_, spread->most_member) : ""});
  }
  return table.render();
}

std::string TextReport::metric_cell(const Metric &metric, const PathSums &sums,
                                    const PathSums &total) {
  const std::optional<MetricValue> found = metric.of(sums, total);
  if (!found) return signs_.missing();
  return signs_.with_sign(metric_text(found->value, metric.unit),
                          found->estimated ? Status::estimated : Status::exact,
                          found->within_noise);
}

// Only the paths that sent any, and those around them.
std::string TextReport::bytes_table() const {
  std::vector<bool> shown(profile_.tree.size());
  for (auto path = paths_.rbegin(); path != paths_.rend(); ++path) {
    if (profile_.totals[*path].bytes()) shown[*path] = true;
    const PathId parent = profile_.tree.parent(*path);
    if (shown[*path] && parent != no_path) shown[parent] = true;
  }
  TreeTable table("bytes sent", {{"", "calls"}, {"", "total"}, {"", "per call"}});
  for (const PathId path : paths_) {
    if (!shown[path]) continue;
    const PathSums &sums = profile_.totals[path];
    const auto calls = static_cast<double>(std::max<uint64_t>(sums.calls(), 1));
    table.add(profile_.tree, path, {calls_cell(sums), bytes_cell(sums), bytes_cell(sums, calls)});
  }
  return table.render();
}

// Net inclusive values side by side, and under each path those of its ranks or threads.
std::string TextReport::member_table(const std::vector<size_t> &events) {
  std::vector<TreeTable::Heading> headings = {{"", "calls"}};
  for (const size_t event : events) {
    headings.push_back({"", title_of(profile_.events[event])});
    headings.push_back({"", "counted"});
  }
  headings.push_back({"", "bytes sent"});
  for (const Metric &metric : contents_.metrics) headings.push_back(heading_of(metric));

  const auto cells_of = [&](const PathSums &sums, const PathSums &total) {
    Cells cells = {calls_cell(sums)};
    for (const size_t event : events) {
      const Value value = sums.value(event);
      cells.push_back(signs_.net(value.inclusive, profile_.events[event]));
      cells.push_back(coverage_cell(value));
    }
    cells.push_back(events.empty() ? "" : bytes_cell(sums));
    for (const Metric &metric : contents_.metrics) {
      cells.push_back(metric_cell(metric, sums, total));
    }
    return cells;
  };
  TreeTable table(events.empty() ? "metrics" : "net, incl.", headings);
  for (const PathId path : paths_) {
    const PathSums &total = profile_.totals[path];
    table.add(profile_.tree, path, cells_of(total, total));
    if (profile_.split == Split::none) continue;
    const std::vector<Share> &shares = profile_.shares[path];
    if (shares.size() > most_members_listed) {
      const std::string members = quantity(shares.size(), split_name(profile_.split));
      table.add_detail(members + ": see --csv", {});
      continue;
    }
    for (const Share &share : shares) {
      table.add_detail(member_name(profile_, share.member), cells_of(share.sums, total));
    }
  }
  return table.render();
}

std::string TextReport::footer() const {
  std::string meaning = "Net is raw less the cost of the marks";
  const Event &elapsed = profile_.events[elapsed_event];
  if (const std::optional<double> cost = elapsed.pair_cost.get()) {
    meaning += fmt::format(", {} for a begin and an end", short_value(*cost, elapsed));
  }
  meaning += profile_.threads > 1 ? ". Totals are sums over threads." : ".";
  return '\n' + note_on_limit(paths_.size(), profile_.tree.size()) + paragraph(meaning) +
         signs_.legend();
}

std::string tables_of(const RegionProfile &profile, const View &view, const Contents &contents) {
  std::vector<size_t> events = contents.events;
  // The notes name the events that nobody counted.
  const auto uncounted = [&](size_t event) { return profile.events[event].counting_threads == 0; };
  events.erase(std::remove_if(events.begin(), events.end(), uncounted), events.end());

  TextReport page(profile, contents, static_cast<size_t>(view.limit));
  const bool by_member = profile.split != Split::none;
  std::string text;
  if (by_member || view.brief) text += page.member_table(events);
  if (!view.brief) {
    for (const size_t event : events) {
      text += by_member ? page.spread_table(event) : page.event_table(event);
    }
    if (!by_member && !contents.metrics.empty()) text += page.member_table({});
    if (!by_member && profile.has_bytes) text += page.bytes_table();
  }
  text += page.mpi_table();
  return text + page.footer();
}

}  // namespace

void write_text(const Report &report, const View &view, const Contents &contents) {
  const std::string header = describe_run(report);
  for (const std::string_view line : split(header, '\n')) write_out(paragraph(line));
  if (!report.other_runs.empty()) write_out(paragraph(note_on_other_runs(report)));
  write_out(report.profile.tree.size() == 0 ? "\nNo region was begun.\n"
                                            : tables_of(report.profile, view, contents));
  write_out(notes_as_text(contents.notes));
}

}  // namespace tare::cli::report
