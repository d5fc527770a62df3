// The keys and values that JSON and CSV share, so that the two cannot drift apart.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "report/contents.h"
#include "report/region_profile.h"

namespace tare::cli::report {

// Raised when a key is removed or changes its meaning, not when one is added.
constexpr int output_version = 1;

// Appends to one line of output. A row is written piece by piece, and not built as a document,
// because there may be millions.
class Fields {
 public:
  enum class Syntax : uint8_t { json, csv_header, csv_row };

  explicit Fields(Syntax syntax) : syntax_(syntax) {}

  void integer(std::string_view key, std::optional<int64_t> value);
  void real(std::string_view key, std::optional<double> value);
  // Whole unless the event has a scale.
  void count(std::string_view key, std::optional<int64_t> value, const Event &event);
  void boolean(std::string_view key, std::optional<bool> value);
  // One of our own words, which needs no escaping.
  void word(std::string_view key, std::string_view value);
  void text(std::string_view key, std::string_view value);

  // In JSON an object under `key`. In CSV a prefix for its columns, if it is `named`.
  void open(std::string_view key, bool named = true);
  void close();

  bool is_json() const { return syntax_ == Syntax::json; }
  // Gives the line, without braces or a newline, and begins another.
  std::string take();

 private:
  // Returns whether the value is wanted.
  bool begin_field(std::string_view key);

  Syntax syntax_;
  std::string line_;
  bool first_ = true;
  std::vector<std::string> prefixes_;
};

std::string json_string(std::string_view text);

// Where a path is in the tree. `ids` are the rows' numbers, by path.
void add_place(Fields &fields, const CallTree &tree, PathId path, const std::vector<PathId> &ids);
Fields csv_header_with_place();
std::vector<PathId> number_rows(const std::vector<PathId> &order);

void add_member(Fields &fields, const Process &process, int32_t thread);

// `sums` is `total` or a member's share of it.
void add_sums(Fields &fields, const RegionProfile &profile, const Contents &contents,
              const PathSums &sums, const PathSums &total);

}  // namespace tare::cli::report
