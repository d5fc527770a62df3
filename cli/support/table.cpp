#include "support/table.h"

#include <algorithm>
#include <utility>

#include "support/text.h"

namespace tare::cli {

Table::Table(const std::vector<Column> &columns) : widths_(columns.size()) {
  std::vector<std::string> titles;
  bool titled = false;
  for (const Column &column : columns) {
    aligns_.push_back(column.align);
    titles.push_back(column.title);
    titled = titled || !column.title.empty();
  }
  if (titled) add(std::move(titles));
}

void Table::add(std::vector<std::string> cells) {
  for (size_t i = 0; i < cells.size(); i++) {
    cells[i] = terminal_safe(cells[i]);
    widths_.at(i) = std::max(widths_.at(i), display_width(cells[i]));
  }
  rows_.push_back(std::move(cells));
}

std::string Table::render(std::string_view indent) const {
  std::string text;
  for (const std::vector<std::string> &row : rows_) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); i++) {
      const std::string padding(widths_[i] - display_width(row[i]), ' ');
      line += aligns_[i] == Align::left ? row[i] + padding : padding + row[i];
      line += "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    text += line + '\n';
  }
  return text;
}

}  // namespace tare::cli
