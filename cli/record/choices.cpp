#include "record/choices.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "record/figures.h"
#include "support/counter_set.h"
#include "support/output.h"
#include "support/text.h"

namespace tare::cli::sampling {
namespace {

bool is_decimal(std::string_view text) {
  return text.find_first_not_of("0123456789.") == std::string_view::npos &&
         text.find_first_of("0123456789") != std::string_view::npos &&
         std::count(text.begin(), text.end(), '.') <= 1;
}

}  // namespace

double parse_budget(const std::string &text) {
  std::string_view number = trim(text);
  if (!number.empty() && number.back() == '%') number = trim(number.substr(0, number.size() - 1));
  const bool has_sign = !number.empty() && (number[0] == '-' || number[0] == '+');
  if (!is_decimal(number.substr(has_sign ? 1 : 0))) {
    throw UsageError(
        fmt::format("--budget takes a percentage, such as 2% or 0.5%, not \"{:.40}\".", text));
  }
  const double percent = std::strtod(std::string(number).c_str(), nullptr);
  if (!(percent > 0 && percent <= 100)) {
    throw UsageError(
        fmt::format("--budget must be above 0% and at most 100%, not {:.40}%.", number));
  }
  return percent / 100;
}

uint64_t parse_size(const std::string &option, const std::string &text) {
  constexpr int64_t largest = int64_t{1} << 30;
  const std::string_view whole = trim(text);
  const size_t digits = std::min(whole.find_first_not_of("0123456789,_"), whole.size());
  std::string unit(trim(whole.substr(digits)));
  for (char &letter : unit)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  int shift = unit.empty() || unit == "b" ? 0 : -1;
  for (const auto &[prefix, bits] : {std::pair<std::string, int>{"k", 10}, {"m", 20}, {"g", 30}}) {
    if (unit == prefix || unit == prefix + "b" || unit == prefix + "ib") shift = bits;
  }
  if (digits == 0 || shift < 0) {
    throw UsageError(
        fmt::format("{} takes a size, such as 64K or 1M, not \"{:.40}\".", option, text));
  }
  try {
    const int64_t count =
        parse_integer(option, std::string(whole.substr(0, digits)), {1, largest >> shift});
    return static_cast<uint64_t>(count) << shift;
  } catch (const UsageError &) {  // its range would be in the unit that was typed
    throw UsageError(
        fmt::format("{} must be above 0 and at most 1G, not \"{:.40}\".", option, text));
  }
}

void Choices::declare_layout(CommandLine &line) {
  line.option("-e,--event", "EVENT", event,
              "The event to sample: cycles unless given, or cpu-clock with -g or without hardware "
              "counters. "
              "With --memory it is mem-loads, where the CPU has that.");
  line.flag("-g,--call-chain", call_chain, "Record the call chain, by frame pointers.");
  line.flag("--registers", registers, "Record the general registers.");
  line.flag("--memory", memory, "Record the data's address, source and latency.");
  line.flag("--tag", tag, "Record the request id that tare_tag_begin() keeps in a register.");
  line.flag("--precise", precise, "Fail unless samples are precise, by PEBS or IBS.");
  line.flag("--unbatched", unbatched, "Take an interrupt for each sample, even if PEBS can batch.");
  line.flag("--user-only", user_only, "Leave out the kernel, even if this user may sample it.");
}

void Choices::declare_recording(CommandLine &line) {
  line.option(
      "-b,--budget", "PERCENT", [this](const std::string &text) { budget = parse_budget(text); },
      "The most that sampling may cost, of the program's CPU time: 1% unless given.");
  line.option("-c,--period", "N", period, {1, int64_t{1} << 61},
              "Instead, sample every N events, or every N nanoseconds of a clock.");
  line.option(
      "--ring", "SIZE",
      [this](const std::string &text) { ring_bytes = parse_size("--ring", text); },
      "The kernel's buffer for each CPU: 512K unless given, and 1G at most.");
  line.option(
      "--watermark", "SIZE",
      [this](const std::string &text) { watermark_bytes = parse_size("--watermark", text); },
      "Wake the recorder when a ring holds this much: at most half unless given.");
  line.option("--batch", "RECORDS", batch, {1, 1 << 20},
              "The records that batched PEBS gathers before the recorder takes them: a third of "
              "what the kernel's 64 KiB hold unless given.");
  line.flag("--per-thread", per_thread,
            "Open events on the program's threads, even if this user may sample whole CPUs.");
  line.flag("--no-switches", no_switches, "Leave out context switches.");
  line.flag("--no-waits", no_waits, "Leave out where requests wait, and who wakes them.");
  line.flag("--no-faults", no_faults, "Leave out the samples of page faults.");
}

tare_sampler_options Choices::options() const {
  if ((budget > 0) + (period > 0) + (rate > 0) > 1) {
    throw UsageError("a budget, a period and a rate each say how often to sample. Give only one.");
  }
  tare_sampler_options result{};
  result.size = sizeof result;
  result.flags = TARE_SAMPLE_MAPPINGS | TARE_SAMPLE_OWN_THREAD;
  for (const auto &[chosen, flag] : {std::pair{call_chain, TARE_SAMPLE_CALL_CHAIN},
                                     {registers, TARE_SAMPLE_REGISTERS},
                                     {memory, TARE_SAMPLE_MEMORY},
                                     {tag, TARE_SAMPLE_TAG},
                                     {precise, TARE_SAMPLE_PRECISE},
                                     {unbatched, TARE_SAMPLE_UNBATCHED},
                                     {per_thread, TARE_SAMPLE_PER_THREAD},
                                     {!user_only, TARE_SAMPLE_KERNEL},
                                     {!no_switches, TARE_SAMPLE_SWITCHES},
                                     {!no_switches && !no_waits, TARE_SAMPLE_WAITS},
                                     {!no_faults, TARE_SAMPLE_FAULTS},
                                     {!no_marks, TARE_SAMPLE_MARKS}}) {
    if (chosen) result.flags |= flag;
  }
  result.event = event.empty() ? nullptr : event.c_str();
  result.budget = budget > 0 || period || rate ? budget : 0.01;
  result.period = static_cast<uint64_t>(period);
  result.rate = static_cast<uint64_t>(rate);
  result.batch = static_cast<uint64_t>(batch);
  result.ring_bytes = ring_bytes;
  result.watermark_bytes = watermark_bytes;
  if (call_graph != CallGraph::frame_pointers) result.stack_bytes = 16 << 10;
  return result;
}

tare_costs costs_for(const tare_sampler_options &options) {
  tare_costs costs{};
  costs.size = sizeof costs;
  const int outcome = check(tare_calibrate(&options, TARE_COSTS_STORED, &costs));
  if (outcome & TARE_COSTS_NOT_KEPT) warn(tare_last_error());
  if (!(outcome & TARE_COSTS_STORED)) {
    warn(fmt::format("calibrated: a sample costs {} here.", duration(costs.alpha)));
  }
  return costs;
}

}  // namespace tare::cli::sampling
