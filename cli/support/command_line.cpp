// The only file that includes CLI11. It finds the options; the words that are left are dealt out
// here, because CLI11 would split one such as "[a,b]" into a list.
#include "support/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "support/errors.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli {
namespace {

bool looks_like_option(const std::string &word) {
  return word.size() > 1 && word[0] == '-';
}

// CLI11 would give "--output=" the next word as its value. No real argument can hold a NUL.
void mark_empty_value(std::string &word) {
  if (word.rfind("--", 0) == 0 && word.find('=') == word.size() - 1) word += '\0';
}

std::string unmarked(const std::string &word) {
  return word.substr(0, word.find('\0'));
}

// Commas and underscores are dropped only where they can be grouping thousands.
std::string without_grouping(std::string_view text) {
  std::string digits;
  for (size_t i = 0; i < text.size(); i++) {
    const bool grouping = (text[i] == ',' || text[i] == '_') && i > 0 && (text.size() - i) % 4 == 0;
    if (!grouping) digits += text[i];
  }
  return digits;
}

std::string help_entry(const std::string &term, const std::string &description) {
  constexpr size_t indent = 26;
  std::string entry = "  " + term;
  entry += entry.size() + 2 > indent ? '\n' + std::string(indent, ' ')
                                     : std::string(indent - entry.size(), ' ');
  return entry + wrap(description, indent);
}

}  // namespace

int64_t parse_integer(const std::string &what, const std::string &text, Range range) {
  const std::string digits = without_grouping(trim(text));
  const char *end = digits.data() + digits.size();
  int64_t number = 0;
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  if (error != std::errc() || stop != end || number < range.least || number > range.most) {
    throw UsageError(fmt::format("{} must be a whole number from {} to {}, not \"{}\".", what,
                                 with_commas(range.least), with_commas(range.most), text));
  }
  return number;
}

CommandLine::CommandLine(std::string name, std::string summary, std::vector<std::string> words)
    : name_(std::move(name)), summary_(std::move(summary)), words_(std::move(words)) {}

void CommandLine::flag(const std::string &names, bool &target, const std::string &help) {
  option(
      names, "", [&target](const std::string &) { target = true; }, help);
}

void CommandLine::flag(const std::string &names, int &times, const std::string &help) {
  option(
      names, "", [&times](const std::string &) { times++; }, help);
}

void CommandLine::option(const std::string &names, const std::string &value_name, Handler handler,
                         const std::string &help) {
  options_.push_back({names, value_name, help, std::move(handler)});
}

void CommandLine::option(const std::string &names, const std::string &value_name,
                         std::string &target, const std::string &help) {
  const auto keep = [&target](const std::string &value) { target = value; };
  option(names, value_name, keep, help);
}

void CommandLine::option(const std::string &names, const std::string &value_name,
                         std::vector<std::string> &target, const std::string &help) {
  const auto collect = [&target](const std::string &value) { target.push_back(value); };
  option(names, value_name, collect, help);
}

void CommandLine::option(const std::string &names, const std::string &value_name, int64_t &target,
                         Range range, const std::string &help) {
  const auto keep = [&target, range, name = std::string(split(names, ',').back())](
                        const std::string &value) { target = parse_integer(name, value, range); };
  option(names, value_name, keep, help);
}

void CommandLine::lacks(const std::string &names, const std::string &reason) {
  for (const std::string_view name : split(names, ',')) reasons_for_lacking_.emplace(name, reason);
}

void CommandLine::positional(const std::string &name, std::string &target, Need need,
                             const std::string &help) {
  const auto keep = [&target](const std::string &word) { target = word; };
  positionals_.push_back({name, help, need, false, keep});
}

void CommandLine::positionals(const std::string &name, std::vector<std::string> &target, Need need,
                              const std::string &help) {
  const auto collect = [&target](const std::string &word) { target.push_back(word); };
  positionals_.push_back({name, help, need, true, collect});
}

void CommandLine::trailing_command(std::vector<std::string> &target, Need need,
                                   const std::string &help) {
  positionals("COMMAND", target, need, help);
  has_trailing_command_ = true;
}

void CommandLine::footer(std::string text) {
  footer_ = std::move(text);
}

void CommandLine::parse() {
  const auto show_help = [this](const std::string &) {
    write_out(help());
    throw HelpShown();
  };
  option("-h,--help", "", show_help, "Show this help.");
  parse_more(words_);
}

void CommandLine::parse_more(const std::vector<std::string> &words) {
  auto rest = std::find(words.begin(), words.end(), "--");
  std::vector<std::string> left = take_options({words.begin(), rest});
  const bool command_has_begun = has_trailing_command_ && !left.empty();
  if (rest != words.end() && !command_has_begun) ++rest;
  left.insert(left.end(), rest, words.end());
  take_positionals(left);
}

bool CommandLine::was_given(const std::string &name) const {
  return std::find(given_.begin(), given_.end(), name) != given_.end();
}

// Returns the words that are neither options nor their values.
std::vector<std::string> CommandLine::take_options(std::vector<std::string> words) {
  CLI::App app;
  app.set_help_flag();
  app.allow_extras()->prefix_command(has_trailing_command_);
  std::map<const CLI::Option *, const Option *> declared;
  for (const Option &option : options_) {
    std::string names = option.names;  // add_flag() takes a const string for a description
    CLI::Option *added = option.value_name.empty() ? app.add_flag(names) : app.add_option(names);
    declared[added->take_all()] = &option;
  }

  const std::string last_word = words.empty() ? "" : words.back();
  std::for_each(words.begin(), words.end(), mark_empty_value);
  std::reverse(words.begin(), words.end());
  try {
    app.parse(words);
  } catch (const CLI::ArgumentMismatch &) {
    throw UsageError(fmt::format("{} needs a value.", last_word));
  } catch (const CLI::ParseError &error) {
    throw UsageError(error.what());
  }

  std::vector<std::string> left;
  for (const std::string &word : app.remaining()) {
    const bool in_command = has_trailing_command_ && !left.empty();
    if (looks_like_option(word) && !in_command) refuse_option(unmarked(word));
    left.push_back(unmarked(word));
  }

  std::map<const CLI::Option *, size_t> values_taken;
  for (const CLI::Option *found : app.parse_order()) {
    const Option &option = *declared.at(found);
    const std::string value = unmarked(found->results().at(values_taken[found]++));
    if (option.value_name.empty() && value != "true") {
      throw UsageError(fmt::format("{} takes no value.", found->get_name()));
    }
    given_.emplace_back(split(option.names, ',').back());
    option.handler(value);
  }
  return left;
}

void CommandLine::take_positionals(const std::vector<std::string> &words) const {
  auto word = words.begin();
  for (const Positional &positional : positionals_) {
    if (word == words.end()) {
      if (positional.need == Need::optional) continue;
      throw UsageError(fmt::format("`tare {}` needs {}.", name_, positional.name));
    }
    const auto end = positional.takes_the_rest ? words.end() : word + 1;
    while (word != end) positional.handler(*word++);
  }
  if (word != words.end()) {
    throw UsageError(fmt::format("`tare {}` did not expect \"{}\".", name_, *word));
  }
}

void CommandLine::refuse_option(const std::string &word) const {
  std::vector<std::string> known;
  for (const Option &option : options_) {
    for (const std::string_view name : split(option.names, ',')) {
      if (name.size() > 2) known.emplace_back(name);
    }
  }
  const std::string typed = word.substr(0, word.find('='));
  const auto lacked = reasons_for_lacking_.find(typed[1] == '-' ? typed : typed.substr(0, 2));
  const bool has_reason = lacked != reasons_for_lacking_.end();
  throw UsageError(fmt::format("`tare {}` has no option \"{}\".{}", name_,
                               has_reason ? lacked->first : typed,
                               has_reason ? ' ' + lacked->second : did_you_mean(typed, known)));
}

std::string CommandLine::help() const {
  std::string usage = fmt::format("tare {} [OPTION...]", name_);
  std::string entries;
  for (const Positional &positional : positionals_) {
    const std::string term = fmt::format("{}{}{}", has_trailing_command_ ? "-- " : "",
                                         positional.name, positional.takes_the_rest ? "..." : "");
    usage += positional.need == Need::required ? " " + term : " [" + term + "]";
    entries += help_entry(positional.name, positional.help);
  }
  for (const Option &option : options_) {
    std::string term;
    for (const std::string_view name : split(option.names, ',')) {
      term += fmt::format("{}{}", term.empty() ? "" : ", ", name);
    }
    if (!option.value_name.empty()) term += " " + option.value_name;
    entries += help_entry(term, option.help);
  }
  return fmt::format("{}\nusage: {}\n\n{}{}{}", wrap(summary_ + "."), usage, entries,
                     footer_.empty() ? "" : "\n", footer_);
}

}  // namespace tare::cli
