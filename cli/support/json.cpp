#include "support/json.h"

#include <nlohmann/json.hpp>

namespace tare::cli {
namespace {

using Value = nlohmann::ordered_json;

std::string dump(const Value &value, int indent) {
  constexpr bool only_ascii = true;
  return value.dump(indent, ' ', only_ascii, Value::error_handler_t::replace) + '\n';
}

}  // namespace

Json::Json(std::nullptr_t) : value_(std::make_unique<Value>()) {}
Json::Json(bool value) : value_(std::make_unique<Value>(value)) {}
Json::Json(int64_t value) : value_(std::make_unique<Value>(value)) {}
Json::Json(uint64_t value) : value_(std::make_unique<Value>(value)) {}
Json::Json(double value) : value_(std::make_unique<Value>(value)) {}
Json::Json(std::string_view text) : value_(std::make_unique<Value>(std::string(text))) {}
Json::Json(const Json &other) : value_(std::make_unique<Value>(*other.value_)) {}
Json::Json(Json &&other) noexcept = default;
Json::~Json() = default;

Json &Json::operator=(Json other) noexcept {
  value_ = std::move(other.value_);
  return *this;
}

Json Json::object(std::initializer_list<std::pair<std::string_view, Json>> members) {
  Json json;
  *json.value_ = Value::object();
  for (const auto &[key, value] : members) json.set(key, value);
  return json;
}

Json Json::array() {
  Json json;
  *json.value_ = Value::array();
  return json;
}

Json &Json::set(std::string_view key, Json value) {
  (*value_)[std::string(key)] = std::move(*value.value_);
  return *this;
}

Json &Json::push(Json value) {
  value_->push_back(std::move(*value.value_));
  return *this;
}

std::string Json::indented() const {
  return dump(*value_, 2);
}

std::string Json::one_line() const {
  return dump(*value_, -1);
}

}  // namespace tare::cli
