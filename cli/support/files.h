#pragma once

#include <fstream>
#include <string>

namespace tare::cli {

// For the kernel's files of one value. Empty if it cannot be read.
inline std::string first_line_of(const std::string &path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

}  // namespace tare::cli
