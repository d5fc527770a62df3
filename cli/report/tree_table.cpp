#include "report/tree_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "report/wording.h"
#include "support/text.h"

namespace tare::cli::report {
namespace {

constexpr size_t heading_rows = 2;
constexpr size_t column_gap = 2;
constexpr size_t least_label_width = 12;
constexpr size_t widest_heading = 40;
constexpr size_t deepest_indent = 8;  // past it, a row gives its depth as a number

}  // namespace

TreeTable::TreeTable(const std::string &title, const std::vector<Heading> &headings)
    : rows_{{"", {}}, {fitted(title, page_width), {}}} {
  for (const Heading &heading : headings) {
    rows_[0].cells.push_back(fitted(heading.above, widest_heading));
    rows_[1].cells.push_back(fitted(heading.title, widest_heading));
  }
}

void TreeTable::add(const CallTree &tree, PathId path, std::vector<std::string> cells) {
  const size_t depth = tree.depth(path);
  indent_.assign(2 * (1 + std::min(depth, deepest_indent)), ' ');
  const std::string lead =
      depth > deepest_indent ? fmt::format("{}[{}] ", indent_, depth) : indent_;
  const std::string &name = tree.name(path);
  rows_.push_back({lead + (trim(name).empty() ? fitted('"' + name + '"', page_width - lead.size())
                                              : fitted(name, page_width - lead.size())),
                   std::move(cells)});
}

void TreeTable::add_detail(const std::string &label, std::vector<std::string> cells) {
  rows_.push_back({indent_ + "| " + label, std::move(cells)});
}

std::string TreeTable::render() const {
  std::vector<size_t> widths(rows_[0].cells.size());
  std::vector<bool> used(widths.size());
  for (size_t row = 0; row < rows_.size(); row++) {
    for (size_t i = 0; i < rows_[row].cells.size(); i++) {
      widths[i] = std::max(widths[i], display_width(rows_[row].cells[i]));
      if (row >= heading_rows && !rows_[row].cells[i].empty()) used[i] = true;
    }
  }

  std::string text;
  std::vector<size_t> columns;
  size_t taken = least_label_width;
  for (size_t i = 0; i < widths.size(); i++) {
    if (!used[i]) continue;
    if (!columns.empty() && taken + column_gap + widths[i] > page_width) {
      text += render(columns, widths);
      columns.clear();
      taken = least_label_width;
    }
    columns.push_back(i);
    taken += column_gap + widths[i];
  }
  return text + render(columns, widths);
}

std::string TreeTable::render(const std::vector<size_t> &columns,
                              const std::vector<size_t> &widths) const {
  size_t room = page_width, label_width = least_label_width;
  for (const size_t column : columns) room -= column_gap + widths[column];
  for (const Row &row : rows_) {
    label_width = std::max(label_width, std::min(room, display_width(row.label)));
  }

  std::string text = "\n";
  for (const Row &row : rows_) {
    const size_t width = display_width(row.label);
    std::string line = width > label_width ? row.label + '\n' + std::string(label_width, ' ')
                                           : row.label + std::string(label_width - width, ' ');
    for (const size_t column : columns) {
      const std::string &cell = column < row.cells.size() ? row.cells[column] : std::string();
      line.append(column_gap + widths[column] - display_width(cell), ' ').append(cell);
    }
    line.erase(line.find_last_not_of(" \n") + 1);
    if (!line.empty()) text += line + '\n';
  }
  return text;
}

}  // namespace tare::cli::report
