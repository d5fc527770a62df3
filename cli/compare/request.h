#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "judge/measurements.h"
#include "judge/thresholds.h"
#include "support/command_line.h"

namespace tare::cli::compare {

enum class Format : uint8_t { text, json, markdown };

constexpr int64_t most_rounds = 100'000;
constexpr std::chrono::seconds default_time(30);

struct Command {
  std::string typed;
  std::vector<std::string> words;
};

// What the command line asks for.
struct Request {
  std::vector<Command> commands;
  std::string counted;             // a list for tare_open(), or empty
  std::vector<std::string> asked;  // the events of -e, by their names in the report
  std::vector<judge::Threshold> thresholds;
  judge::Basis basis;
  int64_t warmup = 1;
  int64_t rounds = 0;  // 0 for as many as it takes
  std::optional<std::chrono::nanoseconds> time;
  bool shell = false;
  Format format = Format::text;
  int64_t limit = 100;
};

Request parse_request(CommandLine &line);

}  // namespace tare::cli::compare
