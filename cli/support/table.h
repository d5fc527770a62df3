#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tare::cli {

enum class Align : uint8_t { left, right };

struct Column {
  std::string title;
  Align align;
};

// Aligned columns of terminal-safe text. There is no heading if every title is empty.
class Table {
 public:
  explicit Table(const std::vector<Column> &columns);

  // A short row is blank at its end.
  void add(std::vector<std::string> cells);

  std::string render(std::string_view indent = "") const;

 private:
  std::vector<Align> aligns_;
  std::vector<size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace tare::cli
