#include "compare/words.h"

#include <fmt/format.h>

#include <cctype>
#include <optional>
#include <utility>

#include "support/errors.h"
#include "support/text.h"
#include "support/wording.h"

namespace tare::cli::compare {
namespace {

bool is_one_of(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

bool begins_with_assignment(std::string_view text) {
  size_t end = 0;
  while (end < text.size() &&
         (std::isalnum(static_cast<unsigned char>(text[end])) || text[end] == '_')) {
    end++;
  }
  return end > 0 && text.substr(end, 1) == "=";
}

class Splitter {
 public:
  explicit Splitter(const std::string &command) : command_(command), rest_(trim(command)) {}

  Words split() {
    if (begins_with_assignment(rest_)) {
      refuse("sets a variable, which takes a shell. Add --shell, or begin it with `env`");
    }
    while (!rest_.empty()) take_unquoted(next());
    end_word();
    if (result_.words.empty()) refuse("is empty");
    return result_;
  }

 private:
  [[noreturn]] void refuse(const std::string &fault) const {
    throw UsageError(fmt::format("the command {} {}.", in_quotes(command_), fault));
  }

  char next() {
    if (rest_.empty()) refuse("ends within quotes, or with a backslash");
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  std::string &word() { return word_ ? *word_ : word_.emplace(); }

  void end_word() {
    if (word_) result_.words.push_back(*std::exchange(word_, std::nullopt));
  }

  void note_unexpanded(char c) {
    if (!result_.unexpanded) result_.unexpanded = c;
  }

  void take_unquoted(char c) {
    if (c == ' ' || c == '\t') return end_word();
    if (c == '"') return take_double_quoted();
    if (is_one_of(c, "|&;<>`\n")) {
      refuse(fmt::format("has {}, which takes a shell. Add --shell, or quote it",
                         c == '\n' ? "a line break" : fmt::format("\"{}\"", c)));
    }
    if (c == '\'') {
      for (std::string &text = word(); (c = next()) != '\'';) text += c;
    } else if (c == '\\') {
      if ((c = next()) != '\n') word() += c;
    } else {
      if (is_one_of(c, word_ ? "$*?" : "$*?~#")) note_unexpanded(c);
      word() += c;
    }
  }

  void take_double_quoted() {
    std::string &text = word();
    for (char c = next(); c != '"'; c = next()) {
      if (c == '$' || c == '`') note_unexpanded(c);
      const bool escapes = c == '\\' && !rest_.empty() && is_one_of(rest_.front(), "$`\"\\\n");
      if (escapes) c = next();
      if (!escapes || c != '\n') text += c;
    }
  }

  const std::string &command_;
  std::string_view rest_;
  std::optional<std::string> word_;
  Words result_;
};

}  // namespace

Words split_command(const std::string &command) {
  return Splitter(command).split();
}

}  // namespace tare::cli::compare
