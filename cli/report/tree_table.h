#pragma once

#include <string>
#include <vector>

#include "report/call_tree.h"

namespace tare::cli::report {

// Rows of figures beside an indented tree, in 80 columns. A name that leaves its figures no room
// gets a line of its own, and columns that do not fit go on in a further table.
class TreeTable {
 public:
  struct Heading {
    std::string above;  // may be empty
    std::string title;
  };

  TreeTable(const std::string &title, const std::vector<Heading> &headings);

  void add(const CallTree &tree, PathId path, std::vector<std::string> cells);
  // A row that belongs to the path just added, such as one rank's.
  void add_detail(const std::string &label, std::vector<std::string> cells);

  // Begins with an empty line. Columns in which every cell is empty are left out.
  std::string render() const;

 private:
  struct Row {
    std::string label;
    std::vector<std::string> cells;
  };

  std::string render(const std::vector<size_t> &columns, const std::vector<size_t> &widths) const;

  std::vector<Row> rows_;  // the first two are the headings
  std::string indent_;
};

}  // namespace tare::cli::report
