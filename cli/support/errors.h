// Failures that end a command. main() prints the message after "tare: ", made safe for a terminal.
#pragma once

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <string>

namespace tare::cli {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;

class Error : public std::runtime_error {
 public:
  explicit Error(const std::string &message, int status = exit_failure)
      : std::runtime_error(message), status_(status) {}
  int status() const { return status_; }

 private:
  int status_;
};

// A mistake on the command line. The message is followed by a pointer to the command's help.
class UsageError : public Error {
 public:
  explicit UsageError(const std::string &message) : Error(message, exit_usage) {}
};

// "WHAT: No such file or directory."
inline Error os_error(const std::string &what, int number = errno) {
  return Error(what + ": " + std::strerror(number) + ".");
}

}  // namespace tare::cli
