// Reads a JSON file of any size, one object at a time. Every value must be a string.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tare::cli::report {

struct JsonObject {
  std::string key;  // in the object around it; empty in an array
  std::vector<std::pair<std::string, std::string>> members;  // those that are strings

  const std::string *find(std::string_view name) const;
  // These throw an Error if the member is missing or is no such number.
  const std::string &text(std::string_view name) const;
  int64_t integer(std::string_view name) const;
  double real(std::string_view name) const;
};

// Gets the objects and arrays that are open, from the top down to the object that just ended.
// Returns whether to read on.
using ObjectHandler = std::function<bool(std::vector<JsonObject> &open)>;

// Throws an Error that gives the cause.
void read_objects(const std::string &path, const ObjectHandler &handler);

}  // namespace tare::cli::report
