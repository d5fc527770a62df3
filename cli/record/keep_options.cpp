#include "record/keep_options.h"

#include <fmt/format.h>

#include "record/sampling_flags.h"
#include "support/errors.h"
#include "support/text.h"

namespace tare::cli::sampling {
namespace {

// Below these, a part would hold little but the mappings that it needs.
constexpr Nanoseconds least_kept_time = std::chrono::milliseconds(100);
constexpr uint64_t least_kept_bytes = 64 << 10;
constexpr uint64_t usual_kept_bytes = 256 << 20;

void take_limit(const std::string &text, KeepOptions &keep_options) {
  const size_t unit_at = std::min(text.find_first_not_of("0123456789._ "), text.size());
  const std::string number(trim(text.substr(0, unit_at))), unit = text.substr(unit_at);
  if (const std::optional<Nanoseconds> time = parse_time(text)) {
    keep_options.time = *time;
    if (*time < least_kept_time) throw UsageError("--keep holds at least 100ms.");
  } else if (!number.empty() && unit == "m") {
    throw UsageError(fmt::format(
        "--keep {0:.40}m could be a time or a size. Write {0:.40}min or {0:.40}M.", number));
  } else if (!number.empty() && unit.find_first_of("bBkKmMgG") == 0 &&
             unit.find_first_not_of("iIbB", 1) == std::string::npos) {
    keep_options.bytes = parse_size("--keep", text);
    if (keep_options.bytes < least_kept_bytes) throw UsageError("--keep holds at least 64K.");
  } else {
    throw UsageError(fmt::format(
        "--keep takes a time such as 60s, a size such as 100M, or both, not \"{:.40}\".", text));
  }
}

}  // namespace

void KeepOptions::declare(CommandLine &line) {
  line.option(
      "--keep", "TIME|SIZE",
      [this](const std::string &text) {
        for (const std::string_view limit : split(text, ','))
          take_limit(std::string(trim(limit)), *this);
      },
      "Keep only the latest part in memory, and write it on SIGUSR2 and at the end. Give a time, a "
      "size or both: 60s, 100M or 60s,100M. The default size is 256M, and the limit 1G.");
  line.option(
      "--trigger", "TIME",
      [this](const std::string &text) {
        trigger = parse_time(text).value_or(Nanoseconds(0));
        if (trigger.count()) return;
        throw UsageError(fmt::format(
            "--trigger takes a time with its unit, such as 50ms, not \"{:.40}\".", text));
      },
      "With --keep, also write a file after a request that took longer than this.");
  line.option("--max-files", "N", most_triggered_files, {1, 1000},
              "How many files --trigger may leave. The default is 10.");
}

void KeepOptions::resolve(const CommandLine &line) {
  if (time.count() && !bytes) bytes = usual_kept_bytes;
  if (trigger.count() && !is_wanted())
    throw UsageError("--trigger writes what --keep holds. Add one, such as --keep 60s.");
  if (line.was_given("--max-files") && !trigger.count())
    throw UsageError("--max-files limits the files of --trigger, which was not given.");
  if (time.count() && trigger >= time) {
    throw UsageError(
        "a request slower than --trigger would not fit in the time of --keep. Keep more.");
  }
}

}  // namespace tare::cli::sampling
