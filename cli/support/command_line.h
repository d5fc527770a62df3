#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace tare::cli {

// Thrown by CommandLine::parse() once it has answered --help.
struct HelpShown {};

enum class Need : uint8_t { optional, required };

struct Range {
  int64_t least;
  int64_t most;
};

// A whole number, which may be grouped as in 1,000,000 or 1_000_000. `what` begins the UsageError.
int64_t parse_integer(const std::string &what, const std::string &text, Range range);

// The words after a command's name. A command declares what it takes, then calls parse(), which
// fills in the targets or throws a UsageError. A target keeps its value if nothing is given for it.
// Names are written "-e,--event".
class CommandLine {
 public:
  using Handler = std::function<void(const std::string &)>;

  CommandLine(std::string name, std::string summary, std::vector<std::string> words);

  void flag(const std::string &names, bool &target, const std::string &help);
  // Counts how often it is given, as in -ddd.
  void flag(const std::string &names, int &times, const std::string &help);

  // Calls `handler` with each value, in the order typed.
  void option(const std::string &names, const std::string &value_name, Handler handler,
              const std::string &help);
  // If the option is repeated, a list collects the values and the others keep the last.
  void option(const std::string &names, const std::string &value_name, std::string &target,
              const std::string &help);
  void option(const std::string &names, const std::string &value_name,
              std::vector<std::string> &target, const std::string &help);
  void option(const std::string &names, const std::string &value_name, int64_t &target, Range range,
              const std::string &help);

  // Options that a similar tool, such as perf, has and this command lacks. `reason` follows the
  // refusal.
  void lacks(const std::string &names, const std::string &reason);

  void positional(const std::string &name, std::string &target, Need need, const std::string &help);
  // All the remaining words that are not options.
  void positionals(const std::string &name, std::vector<std::string> &target, Need need,
                   const std::string &help);
  // A program and its arguments: every word after "--", or from the first that is not an option.
  void trailing_command(std::vector<std::string> &target, Need need, const std::string &help);

  // Text for the end of the help, such as examples. It is printed as it is.
  void footer(std::string text);

  void parse();
  // After parse(): for words that were taken for the trailing command by mistake.
  void parse_more(const std::vector<std::string> &words);
  // After parse(): whether the option with this long name was typed.
  bool was_given(const std::string &name) const;

 private:
  struct Option {
    std::string names;
    std::string value_name;  // empty for a flag
    std::string help;
    Handler handler;
  };
  struct Positional {
    std::string name;
    std::string help;
    Need need;
    bool takes_the_rest;
    Handler handler;
  };

  std::vector<std::string> take_options(std::vector<std::string> words);
  void take_positionals(const std::vector<std::string> &words) const;
  [[noreturn]] void refuse_option(const std::string &word) const;
  std::string help() const;

  std::string name_;
  std::string summary_;
  std::string footer_;
  std::vector<std::string> words_;
  std::vector<Option> options_;
  std::map<std::string, std::string> reasons_for_lacking_;
  std::vector<std::string> given_;
  std::vector<Positional> positionals_;
  bool has_trailing_command_ = false;
};

}  // namespace tare::cli
