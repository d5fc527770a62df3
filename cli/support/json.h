#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace tare::cli {

// A JSON value to write, with its keys in the order given. It spares other files the seconds that
// nlohmann/json takes to compile. NaN and infinity become null, and invalid UTF-8 U+FFFD.
class Json {
 public:
  Json(std::nullptr_t = nullptr);
  Json(bool value);
  Json(int64_t value);
  Json(uint64_t value);
  Json(double value);
  Json(std::string_view text);
  Json(const char *text) : Json(std::string_view(text)) {}
  Json(const std::string &text) : Json(std::string_view(text)) {}
  template <typename Integer, typename = std::enable_if_t<std::is_integral_v<Integer>>>
  Json(Integer value)
      : Json(static_cast<std::conditional_t<std::is_signed_v<Integer>, int64_t, uint64_t>>(value)) {
  }
  template <typename Value>
  Json(const std::optional<Value> &value) : Json(value ? Json(*value) : Json()) {}

  Json(const Json &other);
  Json(Json &&other) noexcept;
  Json &operator=(Json other) noexcept;
  ~Json();

  static Json object(std::initializer_list<std::pair<std::string_view, Json>> members = {});
  static Json array();

  Json &set(std::string_view key, Json value);
  Json &push(Json value);

  // Both give ASCII that ends with a newline.
  std::string indented() const;
  std::string one_line() const;

 private:
  std::unique_ptr<nlohmann::ordered_json> value_;
};

}  // namespace tare::cli
