#include "report/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "support/json.h"
#include "support/text.h"

namespace tare::cli::report {
namespace {

// A spreadsheet runs a cell that begins like a formula, in quotes or not, unless a ' comes first.
std::string csv_cell(std::string_view text) {
  std::string cell = terminal_safe(text);
  if (trim(cell).find_first_of("=+-@") == 0) cell.insert(0, 1, '\'');
  if (cell.find_first_of("\",; ") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string in_hexadecimal(std::string_view bytes) {
  std::string digits;
  for (const char byte : bytes) digits += fmt::format("{:02x}", static_cast<uint8_t>(byte));
  return digits;
}

template <typename Number>
std::optional<Number> only_if(bool known, Number number) {
  return known ? std::optional(number) : std::nullopt;
}

void add_value(Fields &fields, const Value &value, const Event &event) {
  const Amount &all = value.inclusive, &own = value.exclusive;
  fields.count("net", only_if(all.counted(), all.net), event);
  fields.count("raw", only_if(all.counted(), all.raw), event);
  fields.count("net_exclusive", only_if(own.counted(), own.net), event);
  fields.count("raw_exclusive", only_if(own.counted(), own.raw), event);
  fields.count("min", only_if(value.minimum != TARE_MISSING, value.minimum), event);
  fields.count("max", only_if(value.maximum != TARE_MISSING, value.maximum), event);
  fields.word("status", status_name(all.status));
  fields.word("exclusive_status", status_name(own.status));
  fields.real("coverage", value.coverage);
  fields.real("noise", only_if(all.counted(), all.noise * event.scale));
  fields.boolean("within_noise", only_if(all.counted(), all.within_noise()));
  fields.boolean("exclusive_within_noise", only_if(own.counted(), own.within_noise()));
}

void add_metric(Fields &fields, const std::optional<MetricValue> &metric) {
  const Status known = metric && metric->estimated ? Status::estimated : Status::exact;
  fields.real("value", metric ? std::optional(metric->value) : std::nullopt);
  fields.word("status", status_name(metric ? known : Status::not_counted));
  fields.boolean("within_noise", metric ? std::optional(metric->within_noise) : std::nullopt);
}

}  // namespace

std::string json_string(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::all_of(text.begin(), text.end(), is_plain)) return '"' + std::string(text) + '"';
  return std::string(trim(Json(text).one_line()));
}

bool Fields::begin_field(std::string_view key) {
  if (!first_) line_ += ',';
  first_ = false;
  if (is_json()) line_.append(1, '"').append(key).append("\":");
  if (syntax_ != Syntax::csv_header) return true;
  line_ += csv_cell((prefixes_.empty() ? "" : prefixes_.back()) + std::string(key));
  return false;
}

void Fields::integer(std::string_view key, std::optional<int64_t> value) {
  if (begin_field(key)) line_ += value ? std::to_string(*value) : is_json() ? "null" : "";
}

void Fields::real(std::string_view key, std::optional<double> value) {
  if (!value || !std::isfinite(*value)) return integer(key, std::nullopt);
  if (begin_field(key)) line_ += fmt::format("{}", *value);
}

void Fields::count(std::string_view key, std::optional<int64_t> value, const Event &event) {
  if (!value || event.scale == 1) return integer(key, value);
  real(key, static_cast<double>(*value) * event.scale);
}

void Fields::boolean(std::string_view key, std::optional<bool> value) {
  if (!value) return integer(key, std::nullopt);
  if (begin_field(key)) line_ += *value ? "true" : "false";
}

void Fields::word(std::string_view key, std::string_view value) {
  const char *quote = is_json() ? "\"" : "";
  if (begin_field(key)) line_.append(quote).append(value).append(quote);
}

void Fields::text(std::string_view key, std::string_view value) {
  if (begin_field(key)) line_ += is_json() ? json_string(value) : csv_cell(value);
}

void Fields::open(std::string_view key, bool named) {
  if (syntax_ == Syntax::csv_header) {
    const std::string outer = prefixes_.empty() ? "" : prefixes_.back();
    prefixes_.push_back(named ? fmt::format("{}{}_", outer, key) : outer);
  } else if (is_json()) {
    line_.append(first_ ? "" : ",").append(json_string(key)).append(":{");
    first_ = true;
  }
}

void Fields::close() {
  if (syntax_ == Syntax::csv_header) {
    prefixes_.pop_back();
  } else if (is_json()) {
    line_ += '}';
    first_ = false;
  }
}

std::string Fields::take() {
  std::string line = line_;  // a copy, so that the next line has its room already
  line_.clear();
  first_ = true;
  return line;
}

std::vector<PathId> number_rows(const std::vector<PathId> &order) {
  std::vector<PathId> ids(order.size());
  for (PathId row = 0; row < order.size(); row++) ids[order[row]] = row;
  return ids;
}

void add_place(Fields &fields, const CallTree &tree, PathId path, const std::vector<PathId> &ids) {
  const std::string &name = tree.name(path);
  fields.text("region", name);
  // JSON cannot hold bytes that are not UTF-8.
  if (fields.is_json() && json_string(name).find("\\ufffd") != std::string::npos) {
    fields.word("region_hex", in_hexadecimal(name));
  }
  fields.text("path", tree.full_name(path));
  const PathId parent = tree.parent(path);
  fields.integer("id", ids[path]);
  fields.integer("parent", parent == no_path ? std::nullopt : std::optional<int64_t>(ids[parent]));
  fields.integer("depth", static_cast<int64_t>(tree.depth(path)));
}

Fields csv_header_with_place() {
  CallTree any;
  Fields header(Fields::Syntax::csv_header);
  add_place(header, any, any.child(no_path, ""), {0});
  return header;
}

void add_member(Fields &fields, const Process &process, int32_t thread) {
  fields.integer("rank", only_if<int64_t>(process.rank >= 0, process.rank));
  fields.text("host", process.host);
  fields.integer("pid", process.pid);
  fields.integer("tid", only_if<int64_t>(thread != 0, thread));
}

void add_sums(Fields &fields, const RegionProfile &profile, const Contents &contents,
              const PathSums &sums, const PathSums &total) {
  fields.integer("calls", static_cast<int64_t>(sums.calls()));
  fields.integer("threads", sums.threads());
  fields.integer("open", sums.open());
  fields.integer("abandoned", static_cast<int64_t>(sums.abandoned()));
  if (profile.has_bytes) fields.integer("bytes", static_cast<int64_t>(sums.bytes()));
  fields.open("values", false);
  for (const size_t event : contents.events) {
    fields.open(profile.events[event].name);
    add_value(fields, sums.value(event), profile.events[event]);
    fields.close();
  }
  fields.close();
  fields.open("metrics");
  for (const Metric &metric : contents.metrics) {
    fields.open(metric.name);
    add_metric(fields, metric.of(sums, total));
    fields.close();
  }
  fields.close();
}

}  // namespace tare::cli::report
