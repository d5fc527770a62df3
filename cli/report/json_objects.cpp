#include "report/json_objects.h"

#include <fmt/format.h>

#include <charconv>
#include <fstream>
#include <nlohmann/json.hpp>

#include "support/errors.h"

namespace tare::cli::report {
namespace {

class ObjectCollector final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit ObjectCollector(const ObjectHandler &handler) : handler_(handler) {}

  bool start_object(size_t) override { return enter(); }
  bool start_array(size_t) override { return enter(); }
  bool end_object() override { return handler_(open_) && end_array(); }
  bool end_array() override {
    open_.pop_back();
    return true;
  }
  bool key(std::string &name) override {
    key_ = name;
    return true;
  }
  bool string(std::string &text) override {
    if (open_.empty() || open_.back().members.size() == most_members) return unexpected();
    open_.back().members.emplace_back(std::exchange(key_, {}), text);
    return true;
  }

  bool null() override { return unexpected(); }
  bool boolean(bool) override { return unexpected(); }
  bool number_integer(int64_t) override { return unexpected(); }
  bool number_unsigned(uint64_t) override { return unexpected(); }
  bool number_float(double, const std::string &) override { return unexpected(); }
  bool binary(binary_t &) override { return unexpected(); }
  bool parse_error(size_t at, const std::string &, const nlohmann::json::exception &) override {
    throw Error(fmt::format("it is cut short, or is not valid JSON, at byte {}.", at));
  }

 private:
  static constexpr size_t deepest = 16, most_members = 1 << 20;

  static bool unexpected() { throw Error("it is not in the layout of PAPI's output."); }

  bool enter() {
    if (open_.size() == deepest) return unexpected();
    open_.push_back({std::exchange(key_, {}), {}});
    open_.back().members.reserve(8);
    return true;
  }

  const ObjectHandler &handler_;
  std::vector<JsonObject> open_;
  std::string key_;
};

template <typename Number>
Number number_in(const JsonObject &object, std::string_view name) {
  const std::string &text = object.text(name);
  Number number{};
  if constexpr (std::is_integral_v<Number>) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error == std::errc() && end == text.data() + text.size()) return number;
  } else {  // for which GCC has no from_chars() before version 11
    char *end = nullptr;
    number = std::strtod(text.c_str(), &end);
    if (!text.empty() && end == text.data() + text.size()) return number;
  }
  throw Error(fmt::format("it is damaged: a value of \"{}\" is no number.", name));
}

}  // namespace

const std::string *JsonObject::find(std::string_view name) const {
  for (const auto &member : members) {
    if (member.first == name) return &member.second;
  }
  return nullptr;
}

const std::string &JsonObject::text(std::string_view name) const {
  if (const std::string *found = find(name)) return *found;
  throw Error(fmt::format("it is damaged: an entry lacks \"{}\".", name));
}

int64_t JsonObject::integer(std::string_view name) const {
  return number_in<int64_t>(*this, name);
}

double JsonObject::real(std::string_view name) const {
  return number_in<double>(*this, name);
}

void read_objects(const std::string &path, const ObjectHandler &handler) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw os_error("it cannot be read");
  ObjectCollector collector(handler);
  if (file.peek() >= 0xfe) throw Error("it is in UTF-16. Save it as UTF-8.");
  try {
    nlohmann::json::sax_parse(file, &collector);
  } catch (const std::ios_base::failure &) {
    throw os_error("it cannot be read");
  }
}

}  // namespace tare::cli::report
