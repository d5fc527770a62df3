#include <tare/tare.h>

#include <exception>
#include <new>
#include <string>
#include <vector>

#include "support/command_line.h"
#include "support/errors.h"
#include "support/output.h"
#include "support/table.h"
#include "support/text.h"

namespace tare::cli {

#define COMMAND(name, summary) int name##_command(CommandLine &line);
#include "commands.def"
#undef COMMAND

namespace {

struct Command {
  const char *name;
  const char *summary;
  int (*run)(CommandLine &);
};

constexpr Command commands[] = {
#define COMMAND(name, summary) {#name, summary, name##_command},
#include "commands.def"
#undef COMMAND
};

std::string overview() {
  Table table({{"", Align::left}, {"", Align::left}});
  for (const Command &command : commands) table.add({command.name, command.summary});
  return fmt::format(
      "Performance counters, and what it costs to read them.\n\n"
      "usage: tare COMMAND [OPTION...]\n"
      "       tare --version\n\n"
      "{}\n"
      "`tare COMMAND --help` describes a command's options.\n",
      table.render("  "));
}

const Command &find_command(const std::string &name) {
  std::vector<std::string> known = {"help", "--help", "--version"};
  for (const Command &command : commands) {
    if (name == command.name) return command;
    known.emplace_back(command.name);
  }
  throw UsageError(fmt::format("\"{}\" is not a command.{}", name, did_you_mean(name, known)));
}

// Leaves in `help` the command that explains a mistake in `words`.
int dispatch(std::vector<std::string> words, std::string &help) {
  if (words.empty()) {
    write_error(overview());
    return exit_usage;
  }
  if (words[0] == "--version" || words[0] == "-V" || words[0] == "version") {
    print_out("tare {}\n", tare_version());
    return 0;
  }
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    if (words.size() == 1 || words[1] == "help" || words[1] == "--help") {
      write_out(overview());
      return 0;
    }
    words = {words[1], "--help"};
  }

  const Command &command = find_command(words[0]);
  help = fmt::format("tare {} --help", command.name);
  CommandLine line(command.name, command.summary, {words.begin() + 1, words.end()});
  try {
    return command.run(line);
  } catch (const HelpShown &) {
    return 0;
  }
}

int run(int argc, char **argv) {
  std::string help = "tare --help";
  try {
    const int status = dispatch({argv + (argc > 0 ? 1 : 0), argv + argc}, help);
    flush_out();
    return status;
  } catch (const UsageError &error) {
    warn(fmt::format("{}\nSee `{}`.", error.what(), help));
    return exit_usage;
  } catch (const Error &error) {
    warn(error.what());
    return error.status();
  } catch (const std::bad_alloc &) {
    write_error("tare: out of memory.\n");
  } catch (const std::exception &error) {
    warn(error.what());
  }
  return exit_failure;
}

}  // namespace
}  // namespace tare::cli

int main(int argc, char **argv) {
  return tare::cli::run(argc, argv);
}
