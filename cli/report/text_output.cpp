#include <algorithm>
#include <cmath>

#include "report/metrics.h"
#include "report/notes.h"
#include "report/spread.h"
#include "report/tree_table.h"
#include "report/view.h"
#include "report/wording.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli::report {
namespace {

using Cells = std::vector<std::string>;

// With more ranks or threads than this on a path, only their spread is shown.
constexpr size_t most_members_listed = 16;

std::string calls_cell(const Tally &tally) {
  return short_count(static_cast<double>(tally.calls()));
}

// Rounded down, so that an estimate never claims 100%.
std::string coverage_cell(const Value &value) {
  if (!value.inclusive.counted() || value.inclusive.status == Status::exact) return "";
  const double percent = std::floor(*value.coverage * 100);
  return percent < 1 ? "<1%" : fmt::format("{:.0f}%", std::min(percent, 99.0));
}

class Page {
 public:
  Page(const RegionProfile &profile, size_t limit)
      : profile_(profile), paths_(profile.tree.in_order(profile.weights(), limit)) {}

  std::string event_table(size_t event);
  std::string spread_table(size_t event);
  std::string member_table(const std::vector<size_t> &events, const std::vector<Metric> &metrics);
  std::string footer() const;

 private:
  std::string nothing_to_show(size_t event) const;
  std::string metric_cell(const Metric &metric, const Tally &tally);

  const RegionProfile &profile_;
  std::vector<PathId> paths_;
  Marks marks_;
};

// A sentence in place of a table of zeros, or nothing if the table is needed.
std::string Page::nothing_to_show(size_t event) const {
  const auto is_zero = [event](const Tally &tally) {
    const Amount amount = tally.value(event).inclusive;
    return amount.status == Status::exact && amount.raw == 0;
  };
  if (event == elapsed_event ||
      !std::all_of(profile_.totals.begin(), profile_.totals.end(), is_zero)) {
    return "";
  }
  return '\n' + paragraph(title_of(profile_.events[event]) + ": 0 in every region.");
}

std::string Page::event_table(size_t event) {
  if (std::string sentence = nothing_to_show(event); !sentence.empty()) return sentence;
  const Event &facts = profile_.events[event];
  TreeTable table(title_of(facts), {{"", "calls"},
                                    {"incl.", "net"},
                                    {"incl.", "raw"},
                                    {"excl.", "net"},
                                    {"excl.", "raw"},
                                    {"", "counted"}});
  for (const PathId path : paths_) {
    const Tally &tally = profile_.totals[path];
    const Value value = tally.value(event);
    table.add(profile_.tree, path,
              {calls_cell(tally), marks_.net(value.inclusive, facts),
               marks_.raw(value.inclusive, facts), marks_.net(value.exclusive, facts),
               marks_.raw(value.exclusive, facts), coverage_cell(value)});
  }
  return table.render();
}

std::string Page::spread_table(size_t event) {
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
    const std::optional<Spread> spread = spread_of(profile_.shares[path], event);
    if (!spread) {
      table.add(profile_.tree, path,
                {members_cell(0), marks_.missing(), marks_.missing(), marks_.missing()});
      continue;
    }
    const Status status = spread->estimated ? Status::estimated : Status::exact;
    const std::optional<double> imbalance =
        spread->members > 1 ? spread->imbalance() : std::nullopt;
    table.add(profile_.tree, path,
              {members_cell(spread->members), marks_.net(spread->least, facts),
               marks_.mark(short_value(spread->mean, facts), status, spread->most.within_noise()),
               marks_.net(spread->most, facts),
               imbalance ? marks_.mark(fmt::format("{:.2f}", *imbalance), status) : "",
               spread->most.net > 0 ? member_name(profile_, spread->most_member) : ""});
  }
  return table.render();
}

std::string Page::metric_cell(const Metric &metric, const Tally &tally) {
  const std::optional<Ratio> ratio = metric.of(tally);
  if (!ratio) return marks_.missing();
  return marks_.mark(metric.in_percent ? fmt::format("{:.1f}%", ratio->value)
                                       : fmt::format("{:.2f}", ratio->value),
                     ratio->estimated ? Status::estimated : Status::exact, ratio->within_noise);
}

// Net inclusive values side by side, and under each path those of its ranks or threads.
std::string Page::member_table(const std::vector<size_t> &events,
                               const std::vector<Metric> &metrics) {
  std::vector<TreeTable::Heading> headings = {{"", "calls"}};
  for (const size_t event : events) {
    headings.push_back({"", title_of(profile_.events[event])});
    headings.push_back({"", "counted"});
  }
  for (const Metric &metric : metrics) headings.push_back({"", metric.name});

  const auto cells_of = [&](const Tally &tally) {
    Cells cells = {calls_cell(tally)};
    for (const size_t event : events) {
      const Value value = tally.value(event);
      cells.push_back(marks_.net(value.inclusive, profile_.events[event]));
      cells.push_back(coverage_cell(value));
    }
    for (const Metric &metric : metrics) cells.push_back(metric_cell(metric, tally));
    return cells;
  };
  TreeTable table(events.empty() ? "metrics" : "net, incl.", headings);
  for (const PathId path : paths_) {
    table.add(profile_.tree, path, cells_of(profile_.totals[path]));
    if (profile_.split == Split::none) continue;
    const std::vector<Share> &shares = profile_.shares[path];
    if (shares.size() > most_members_listed) {
      const std::string members = quantity(shares.size(), split_name(profile_.split));
      table.add_detail(members + ": see --csv", {});
      continue;
    }
    for (const Share &share : shares) {
      table.add_detail(member_name(profile_, share.member), cells_of(share.tally));
    }
  }
  return table.render();
}

std::string Page::footer() const {
  std::string meaning = "Net is raw less the cost of the marks";
  const Event &elapsed = profile_.events[elapsed_event];
  if (const std::optional<double> cost = elapsed.pair_cost.get()) {
    meaning += fmt::format(", {} for a begin and an end", short_value(*cost, elapsed));
  }
  meaning += profile_.threads > 1 ? ". Totals are sums over threads." : ".";
  return '\n' + note_on_limit(paths_.size(), profile_.tree.size()) + paragraph(meaning) +
         marks_.legend();
}

std::string tables_of(const RegionProfile &profile, const View &view, std::vector<size_t> events) {
  const std::vector<Metric> metrics = metrics_of(profile, events);
  // The notes name the events that nobody counted.
  const auto uncounted = [&](size_t event) { return profile.events[event].counting_threads == 0; };
  events.erase(std::remove_if(events.begin(), events.end(), uncounted), events.end());

  Page page(profile, static_cast<size_t>(view.limit));
  const bool by_member = profile.split != Split::none;
  std::string text;
  if (by_member || view.brief) text += page.member_table(events, metrics);
  if (view.brief) return text + page.footer();
  for (const size_t event : events) {
    text += by_member ? page.spread_table(event) : page.event_table(event);
  }
  if (!by_member && !metrics.empty()) text += page.member_table({}, metrics);
  return text + page.footer();
}

}  // namespace

void write_text(const Report &report, const View &view, const std::vector<size_t> &events) {
  const std::string header = describe_run(report);
  for (const std::string_view line : split(header, '\n')) write_out(paragraph(line));
  if (!report.other_runs.empty()) write_out(paragraph(note_on_other_runs(report)));
  write_out(report.profile.tree.size() == 0 ? "\nNo region was begun.\n"
                                            : tables_of(report.profile, view, events));
  write_out(notes_as_text(notes_on(report)));
}

}  // namespace tare::cli::report
