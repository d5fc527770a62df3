#include "compare/request.h"

#include <fmt/format.h>

#include "compare/words.h"
#include "judge/event_names.h"
#include "report/view.h"
#include "run/settings.h"
#include "support/catalog.h"
#include "support/errors.h"
#include "support/output.h"
#include "support/text.h"
#include "support/times.h"
#include "support/wording.h"

namespace tare::cli::compare {
namespace {

constexpr size_t most_commands = 26;

std::vector<Command> commands_of(const std::vector<std::string> &typed, bool shell) {
  if (typed.size() < 2 || typed.size() > most_commands) {
    throw UsageError(
        fmt::format("`tare compare` takes 2 to {} commands, each in quotes of its own, not {}.",
                    most_commands, typed.size()));
  }
  std::vector<Command> commands;
  for (const std::string &text : typed) {
    if (trim(text).empty()) throw UsageError("a command is empty.");
    const Words split = shell ? Words{{"/bin/sh", "-c", text}} : split_command(text);
    if (split.unexpanded) {
      warn(
          fmt::format("the \"{}\" in {} is passed on as it is. Add --shell for a shell to read it.",
                      split.unexpanded, in_quotes(text)));
    }
    commands.push_back({text, split.words});
  }
  return commands;
}

Catalog describe_names(const std::string &list) {
  tare_query query{};
  query.flags = TARE_QUERY_NO_PROBES;
  try {
    return Catalog::describe(list, query);
  } catch (const Error &error) {
    throw Error(error.what(), exit_usage);
  }
}

void require_comparable(const Entry &entry, const std::vector<std::string> &measured) {
  if (entry.availability == TARE_UNKNOWN_NAME) {
    throw Error(as_sentence(fmt::format("cannot count \"{}\": {}", entry.name, entry.cause)) +
                    did_you_mean(entry.name, measured),
                exit_usage);
  }
  if (!entry.error && !entry.is_additive) {
    throw UsageError(
        fmt::format("\"{}\" is a ratio, and a rise in it may be good or bad. Compare the events of "
                    "its formula instead: {}.",
                    entry.name, entry.formula));
  }
}

// An event that only a threshold names is counted too.
void choose_events(Request &request, const std::string &list) {
  std::vector<std::string> measured = {judge::elapsed, judge::cpu_time, judge::peak_memory};
  std::vector<std::string> counted;
  const auto admit = [&](const Entry &entry) {
    if (const auto known = judge::find_spelling(measured, entry.name)) return measured[*known];
    require_comparable(entry, measured);
    counted.emplace_back(entry.name);
    return measured.emplace_back(entry.name);
  };
  if (!list.empty()) {
    const Catalog catalog = describe_names(list);
    for (const Entry &entry : catalog.entries()) request.asked.push_back(admit(entry));
    if (counted.size() == request.asked.size()) counted = {list};  // with its braces
  }
  for (judge::Threshold &threshold : request.thresholds) {
    if (threshold.event.empty()) continue;
    const Catalog catalog = describe_names(threshold.event);
    if (catalog.entries().size() != 1) {
      throw UsageError("--threshold takes one event. Repeat it for each.");
    }
    threshold.event = admit(catalog.entries()[0]);
  }
  request.counted = join(counted, ",");
}

void declare_length(CommandLine &line, Request &request) {
  line.option(
      "-t,--time", "TIME",
      [&request](const std::string &text) {
        request.time = parse_time(text, "s");
        if (request.time) return;
        throw UsageError(fmt::format("--time takes a time such as 10s or 2min, not \"{}\".", text));
      },
      fmt::format("Begin no round after this long. Unless given it is {} s, or as long as the "
                  "rounds for an interval take.",
                  default_time.count()));
  line.option("-r,--rounds", "N", request.rounds, {1, most_rounds},
              "Run each command N times, even if the answer is clear sooner.");
  line.option("-w,--warmup", "N", request.warmup, {0, most_rounds},
              "Rounds to run first, which do not count: 1 unless given.");
}

void declare_formats(CommandLine &line, Format &format) {
  const auto choose = [&format](Format chosen) {
    return [&format, chosen](const std::string &) {
      if (format != Format::text && format != chosen) {
        throw UsageError("--json and --markdown cannot be used together.");
      }
      format = chosen;
    };
  };
  line.option("--json", "", choose(Format::json), "Write JSON, with every run's values.");
  line.option("--markdown", "", choose(Format::markdown), "Write Markdown, for a pull request.");
}

}  // namespace

Request parse_request(CommandLine &line) {
  Request request;
  std::vector<std::string> commands, event_lists;
  line.positionals("COMMAND", commands, Need::required,
                   "Two or more, each in quotes. The others are compared with the first. Their "
                   "input is empty, and their output is thrown away.");
  line.option("-e,--event", "EVENTS", event_lists,
              "Events to count beside elapsed, cpu-time and peak-memory, with commas between: "
              "TARE_EVENTS unless given.");
  judge::declare_thresholds(line, request.thresholds, "the events of -e, or else the times");
  declare_length(line, request);
  line.flag("--shell", request.shell,
            "Run each command with /bin/sh, whose start is measured too.");
  judge::declare_basis(line, request.basis);
  report::declare_limit(line, request.limit);
  declare_formats(line, request.format);
  line.footer(
      "  tare compare './old input' './new input'\n"
      "  tare compare --threshold 5% --markdown ./old ./new\n"
      "  tare compare -e instructions --threshold 0 ./old ./new\n");
  line.parse();

  request.commands = commands_of(commands, request.shell);
  choose_events(request, launch::chosen_events(event_lists, {}));
  return request;
}

}  // namespace tare::cli::compare
